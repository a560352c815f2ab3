use super::recording::Profiler;
use crate::format::ids::{EventId, SEPARATOR_BYTE, StringId};
use crate::stringtable::StringComponent;

const SEPARATOR: StringComponent<'static> = StringComponent::Value(SEPARATOR_BYTE);

/// Joins a label and arguments, already stored, into an [`EventId`].
#[derive(Debug)]
pub struct EventIdBuilder<'p> {
    profiler: &'p Profiler,
}

impl<'p> EventIdBuilder<'p> {
    /// Creates a builder that stores its strings in `profiler`.
    pub fn new(profiler: &'p Profiler) -> EventIdBuilder<'p> {
        Self { profiler }
    }

    /// Returns the id of a label without arguments. This stores nothing.
    #[inline]
    pub fn from_label(&self, label: StringId) -> EventId {
        EventId::from_label(label)
    }

    /// Stores a label with one argument, and returns its id.
    #[inline]
    pub fn from_label_and_arg(&self, label: StringId, arg: StringId) -> EventId {
        let parts = [StringComponent::Ref(label), SEPARATOR, StringComponent::Ref(arg)];
        EventId::from_label(self.profiler.alloc_string(&parts))
    }

    /// Stores a label with any number of arguments, and returns its id.
    pub fn from_label_and_args(&self, label: StringId, args: &[StringId]) -> EventId {
        // Enough for rustc's events, which then need no heap.
        const FEW_PARTS: usize = 9;
        let len = 1 + 2 * args.len();
        let (mut few, mut many) = ([SEPARATOR; FEW_PARTS], Vec::new());
        let parts = few.get_mut(..len).unwrap_or_else(|| {
            many.resize(len, SEPARATOR);
            &mut many
        });
        for (part, id) in parts.iter_mut().step_by(2).zip(std::iter::once(&label).chain(args)) {
            *part = StringComponent::Ref(*id);
        }
        EventId::from_label(self.profiler.alloc_string(&*parts))
    }
}
