//! The part of `measureme`'s API that rustc uses, in front of a [`Recorder`] that `main` supplies.
//!
//! This crate depends on no recorder. So the compiler's own crates are built once, and a change to
//! a recorder costs only a link. Every recorder pays the same indirect call.

use std::error::Error;
use std::path::Path;
use std::sync::OnceLock;

pub type BoxError = Box<dyn Error + Send + Sync>;

/// Creates the recorder for a path stem and a counter's name.
pub type Create = fn(&Path, &str) -> Result<Box<dyn Recorder>, BoxError>;

/// Set by `main`, before the compiler starts.
pub static CREATE: OnceLock<Create> = OnceLock::new();

/// Names an interval that has started, among those of its thread.
#[derive(Clone, Copy)]
pub struct Timing(pub usize);

pub trait Recorder: Send + Sync {
    fn text(&self, text: &str) -> StringId;
    fn components(&self, components: &[StringComponent<'_>]) -> StringId;
    fn label_and_arg(&self, label: StringId, arg: StringId) -> EventId;
    fn label_and_args(&self, label: StringId, args: &[StringId]) -> EventId;
    fn map(&self, virtual_id: StringId, concrete_id: StringId);
    fn map_all(&self, virtual_ids: &[StringId], concrete_id: StringId);
    fn instant(&self, kind: StringId, id: EventId, thread_id: u32);
    fn integer(&self, kind: StringId, id: EventId, thread_id: u32, value: u64);
    fn start(&self, kind: StringId, id: EventId, thread_id: u32) -> Timing;
    fn end(&self, timing: Timing, new_id: Option<EventId>);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StringId(pub u64);

impl StringId {
    pub const INVALID: Self = Self(100_000_002);

    #[inline]
    pub fn new_virtual(id: impl Into<u64>) -> Self {
        Self(id.into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EventId(pub StringId);

impl EventId {
    pub const INVALID: Self = Self(StringId::INVALID);

    #[inline]
    pub fn from_label(label: StringId) -> Self {
        Self(label)
    }

    #[inline]
    pub fn from_virtual(id: StringId) -> Self {
        Self(id)
    }

    #[inline]
    pub fn to_string_id(self) -> StringId {
        self.0
    }
}

pub mod event_id {
    pub const SEPARATOR_BYTE: &str = "\x1E";
}

pub mod counters {
    pub struct Counter(pub(crate) String);

    impl Counter {
        pub fn by_name(name: &str) -> Result<Self, crate::BoxError> {
            Ok(Self(name.to_owned()))
        }
    }
}

#[derive(Clone, Copy)]
pub enum StringComponent<'s> {
    Value(&'s str),
    Ref(StringId),
}

pub trait SerializableString {
    fn store(&self, recorder: &dyn Recorder) -> StringId;
}

impl SerializableString for str {
    #[inline]
    fn store(&self, recorder: &dyn Recorder) -> StringId {
        recorder.text(self)
    }
}

impl SerializableString for [StringComponent<'_>] {
    #[inline]
    fn store(&self, recorder: &dyn Recorder) -> StringId {
        recorder.components(self)
    }
}

impl<const N: usize> SerializableString for [StringComponent<'_>; N] {
    #[inline]
    fn store(&self, recorder: &dyn Recorder) -> StringId {
        recorder.components(self)
    }
}

pub struct Profiler(Box<dyn Recorder>);

impl Profiler {
    pub fn with_counter(stem: &Path, counter: counters::Counter) -> Result<Self, BoxError> {
        let create = CREATE.get().ok_or("`main` has not chosen a recorder")?;
        create(stem, &counter.0).map(Self)
    }

    #[inline]
    pub fn alloc_string<S: SerializableString + ?Sized>(&self, string: &S) -> StringId {
        string.store(&*self.0)
    }

    #[inline]
    pub fn map_virtual_to_concrete_string(&self, virtual_id: StringId, concrete_id: StringId) {
        self.0.map(virtual_id, concrete_id);
    }

    pub fn bulk_map_virtual_to_single_concrete_string(
        &self,
        virtual_ids: impl ExactSizeIterator<Item = StringId>,
        concrete_id: StringId,
    ) {
        self.0.map_all(&Vec::from_iter(virtual_ids), concrete_id);
    }

    #[inline]
    pub fn record_instant_event(&self, kind: StringId, id: EventId, thread_id: u32) {
        self.0.instant(kind, id, thread_id);
    }

    #[inline]
    pub fn record_integer_event(&self, kind: StringId, id: EventId, thread_id: u32, value: u64) {
        self.0.integer(kind, id, thread_id, value);
    }

    #[inline]
    pub fn start_recording_interval_event(
        &self,
        kind: StringId,
        id: EventId,
        thread_id: u32,
    ) -> TimingGuard<'_> {
        TimingGuard { recorder: &*self.0, timing: self.0.start(kind, id, thread_id), new_id: None }
    }
}

/// rustc drops each guard on the thread that made it, which [`Timing`] relies on.
pub struct TimingGuard<'a> {
    recorder: &'a dyn Recorder,
    timing: Timing,
    new_id: Option<EventId>,
}

impl TimingGuard<'_> {
    #[inline]
    pub fn finish_with_override_event_id(mut self, id: EventId) {
        self.new_id = Some(id);
    }
}

impl Drop for TimingGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        self.recorder.end(self.timing, self.new_id);
    }
}

pub struct EventIdBuilder<'p>(&'p Profiler);

impl<'p> EventIdBuilder<'p> {
    #[inline]
    pub fn new(profiler: &'p Profiler) -> Self {
        Self(profiler)
    }

    #[inline]
    pub fn from_label(&self, label: StringId) -> EventId {
        EventId(label)
    }

    #[inline]
    pub fn from_label_and_arg(&self, label: StringId, arg: StringId) -> EventId {
        self.0.0.label_and_arg(label, arg)
    }

    #[inline]
    pub fn from_label_and_args(&self, label: StringId, args: &[StringId]) -> EventId {
        self.0.0.label_and_args(label, args)
    }
}
