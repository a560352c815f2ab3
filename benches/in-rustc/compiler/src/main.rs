//! rustc, recording with upstream's `measureme` if `MEASUREME_SINK` is `upstream`, and otherwise
//! with ours.
//!
//! A `perf` sample belongs to the recorder if its stack has [`in_recorder`]. So that holds every
//! call of a recorder, and none of the switch's own work.

use recorder_switch::{BoxError, CREATE, EventId, Recorder, StringComponent, StringId, Timing};
use std::cell::RefCell;
use std::path::Path;
use std::process::ExitCode;

/// Enough for the strings that rustc composes, which then need no heap.
const FEW_PARTS: usize = 8;

/// Calls `with` on `items`, each converted. `filler` is never seen.
fn converted<A: Copy, B, R>(
    items: &[A],
    filler: A,
    convert: impl Fn(A) -> B,
    with: impl FnOnce(&[B]) -> R,
) -> R {
    if items.len() > FEW_PARTS {
        return with(&Vec::from_iter(items.iter().copied().map(convert)));
    }
    let few: [B; FEW_PARTS] = std::array::from_fn(|at| convert(*items.get(at).unwrap_or(&filler)));
    with(&few[..items.len()])
}

/// Each closure gets a function of its own, into which it is inlined.
#[inline(never)]
fn in_recorder<R>(work: impl FnOnce() -> R) -> R {
    let result = work();
    // A tail call would take this frame off the stack.
    std::hint::black_box(());
    result
}

macro_rules! adapter {
    ($module:ident, $krate:ident) => {
        mod $module {
            use super::*;
            use $krate::{EventIdBuilder, Profiler, TimingGuard, counters::Counter};

            thread_local! {
                static GUARDS: RefCell<Vec<Option<TimingGuard<'static>>>> =
                    const { RefCell::new(Vec::new()) };
            }

            /// The profiler is leaked until the drop, so that its guards can be kept in a stack.
            struct Adapter(&'static Profiler);

            pub fn create(stem: &Path, counter: &str) -> Result<Box<dyn Recorder>, BoxError> {
                let profiler =
                    in_recorder(|| Profiler::with_counter(stem, Counter::by_name(counter)?))?;
                Ok(Box::new(Adapter(Box::leak(Box::new(profiler)))))
            }

            impl Drop for Adapter {
                fn drop(&mut self) {
                    // SAFETY: it came from a box. Each guard in a stack stands for one of the
                    // switch's, which borrows this adapter, so none is left.
                    let profiler = unsafe { Box::from_raw(std::ptr::from_ref(self.0).cast_mut()) };
                    in_recorder(|| drop(profiler));
                }
            }

            fn string(id: StringId) -> $krate::StringId {
                $krate::StringId::new(id.0)
            }

            fn event(id: EventId) -> $krate::EventId {
                $krate::EventId::from_u64(id.0.0)
            }

            impl Recorder for Adapter {
                fn text(&self, text: &str) -> StringId {
                    StringId(in_recorder(|| self.0.alloc_string(text)).as_u64())
                }

                fn components(&self, components: &[StringComponent<'_>]) -> StringId {
                    let convert = |component| match component {
                        StringComponent::Value(text) => $krate::StringComponent::Value(text),
                        StringComponent::Ref(id) => $krate::StringComponent::Ref(string(id)),
                    };
                    converted(components, StringComponent::Value(""), convert, |components| {
                        StringId(in_recorder(|| self.0.alloc_string(components)).as_u64())
                    })
                }

                fn label_and_arg(&self, label: StringId, arg: StringId) -> EventId {
                    let builder = EventIdBuilder::new(self.0);
                    let id = in_recorder(|| builder.from_label_and_arg(string(label), string(arg)));
                    EventId(StringId(id.as_u64()))
                }

                fn label_and_args(&self, label: StringId, args: &[StringId]) -> EventId {
                    let builder = EventIdBuilder::new(self.0);
                    converted(args, StringId::INVALID, string, |args| {
                        let id = in_recorder(|| builder.from_label_and_args(string(label), args));
                        EventId(StringId(id.as_u64()))
                    })
                }

                fn map(&self, virtual_id: StringId, concrete_id: StringId) {
                    let (from, to) = (string(virtual_id), string(concrete_id));
                    in_recorder(|| self.0.map_virtual_to_concrete_string(from, to));
                }

                fn map_all(&self, virtual_ids: &[StringId], concrete_id: StringId) {
                    let (from, to) = (virtual_ids.iter().copied().map(string), string(concrete_id));
                    in_recorder(|| self.0.bulk_map_virtual_to_single_concrete_string(from, to));
                }

                fn instant(&self, kind: StringId, id: EventId, thread_id: u32) {
                    in_recorder(|| self.0.record_instant_event(string(kind), event(id), thread_id));
                }

                fn integer(&self, kind: StringId, id: EventId, thread_id: u32, value: u64) {
                    let (kind, id) = (string(kind), event(id));
                    in_recorder(|| self.0.record_integer_event(kind, id, thread_id, value));
                }

                fn start(&self, kind: StringId, id: EventId, thread_id: u32) -> Timing {
                    let (profiler, kind, id) = (self.0, string(kind), event(id));
                    let guard = in_recorder(|| {
                        profiler.start_recording_interval_event(kind, id, thread_id)
                    });
                    GUARDS.with_borrow_mut(|guards| {
                        guards.push(Some(guard));
                        Timing(guards.len() - 1)
                    })
                }

                fn end(&self, timing: Timing, new_id: Option<EventId>) {
                    let guard = GUARDS.with_borrow_mut(|guards| {
                        let guard = guards[timing.0].take();
                        while guards.pop_if(|guard| guard.is_none()).is_some() {}
                        guard.expect("an interval ends once, on its own thread")
                    });
                    in_recorder(|| match new_id {
                        Some(id) => guard.finish_with_override_event_id(event(id)),
                        None => drop(guard),
                    });
                }
            }
        }
    };
}

adapter!(with_ours, ours);
adapter!(with_upstream, upstream);

fn main() -> ExitCode {
    let is_upstream = std::env::var("MEASUREME_SINK").is_ok_and(|sink| sink == "upstream");
    CREATE.get_or_init(|| if is_upstream { with_upstream::create } else { with_ours::create });
    rustc_driver_impl::main()
}
