//! Tracks which spans the current thread is in.

use measureme::Profiler;
use std::cell::Cell;
use std::num::NonZeroU64;
use tracing_core::span::Id;

#[derive(Clone, Copy)]
pub(crate) struct Nesting {
    /// The sum of the ids of the entered spans.
    ///
    /// A poll finds the same sum at its exit as at its entry, and guards that are held across an
    /// `await` do not. The registry may never close such spans or their parents, and they must not
    /// be mistaken for futures that hang.
    sum: u64,
    /// The registry knows this too, but takes much longer to tell.
    innermost: Option<NonZeroU64>,
}

impl Nesting {
    #[inline]
    pub(crate) fn current_span(profiler: &Profiler) -> Option<Id> {
        Self::update(profiler, |nesting| nesting).innermost.map(Id::from_non_zero_u64)
    }

    #[inline]
    pub(crate) fn is_directly_in(self, id: &Id) -> bool {
        self.innermost == Some(id.into_non_zero_u64())
    }

    /// Notes an entry, and returns the nesting around it.
    #[inline]
    pub(crate) fn enter(id: &Id, profiler: &Profiler) -> Self {
        let id = id.into_non_zero_u64();
        Self::update(profiler, |it| Self {
            sum: it.sum.wrapping_add(id.get()),
            innermost: Some(id),
        })
    }

    /// Notes an exit, and returns whether the thread is back in the nesting `outer`.
    #[inline]
    pub(crate) fn exit(id: &Id, outer: Self, profiler: &Profiler) -> bool {
        let without = |nesting: Self| nesting.sum.wrapping_sub(id.into_u64());
        without(Self::update(profiler, |it| Self { sum: without(it), ..outer })) == outer.sum
    }

    /// Changes this thread's nesting, and returns the previous one.
    #[inline]
    fn update(profiler: &Profiler, change: impl FnOnce(Self) -> Self) -> Self {
        // A subscriber may have several of these layers.
        const SLOTS: usize = 16;
        thread_local! {
            static BY_PROFILER: [Cell<Nesting>; SLOTS] =
                const { [const { Cell::new(Nesting { sum: 0, innermost: None }) }; SLOTS] };
        }
        BY_PROFILER.with(|slots| {
            let slot = &slots[profiler.serial() % SLOTS];
            slot.replace(change(slot.get()))
        })
    }
}
