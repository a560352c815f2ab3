//! The choice of a sink. This is the only module that lists them all.

use super::create_error::CreateError;
use super::destination::Destination;
use super::queue::{MIN_PAGE_SIZE, PageQueue};
use super::{background, blocking, mapped, ring};
use crate::format::page::MAX_PAGE_SIZE;
use crate::setting::{UnknownName, choose};
use std::fmt;
use std::str::FromStr;

/// The kind of sink, which decides who writes a full page. All but the ring produce the same
/// streams for the same calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Strategy {
    /// The thread that fills a page writes it, while the others keep recording. If another thread
    /// is writing already, the page waits for the next write. The profiler starts no thread, so
    /// nothing is written while the program is idle.
    Blocking,
    /// A writer thread writes full pages, and also the last events of a program that has gone idle.
    /// When it is behind, the thread that filled a page helps. If it cannot start, the sink is
    /// blocking.
    #[default]
    Background,
    /// Like blocking, with the buffers in a shared mapping of a side file, `PROFILE.buffers`.
    /// Whatever kills the process, `analyzeme` recovers every event from it, and the intervals that
    /// were open. A clean close removes it. Only
    /// [`ProfilerBuilder::create`](crate::ProfilerBuilder::create) and the constructors that take a
    /// path can use it.
    Mapped,
    /// A flight recorder: the newest events, in one mapped file of a
    /// [fixed size](crate::ProfilerBuilder::keep_last), 16 MiB by default. It survives a kill,
    /// supports [snapshots](crate::Profiler::snapshot), and becomes an ordinary profile at a clean
    /// close. It needs a path, and wall time.
    Ring,
}

impl Strategy {
    const ALL: [Self; 4] = [Self::Blocking, Self::Background, Self::Mapped, Self::Ring];

    fn name(self) -> &'static str {
        match self {
            Self::Blocking => "blocking",
            Self::Background => "background",
            Self::Mapped => "mapped",
            Self::Ring => "ring",
        }
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Strategy {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        choose(name, &Self::ALL, Self::name)
    }
}

/// The options of a [`SerializationSinkBuilder`](crate::SerializationSinkBuilder).
#[derive(Clone, Copy, Debug)]
pub struct SinkOptions {
    pub(crate) strategy: Strategy,
    page_size: usize,
    pub(crate) ring_size: u64,
}

impl SinkOptions {
    /// The smallest page size. A page must hold more events than tracing its write adds.
    pub const MIN_PAGE_SIZE: usize = MIN_PAGE_SIZE;
    /// The largest page size that the format allows, 256 KiB.
    pub const MAX_PAGE_SIZE: usize = MAX_PAGE_SIZE;

    /// Sets who writes a full page.
    #[must_use]
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self { strategy, ..self }
    }

    /// Sets the maximum size of a page in bytes, from [`Self::MIN_PAGE_SIZE`] to
    /// [`Self::MAX_PAGE_SIZE`].
    #[must_use]
    pub fn page_size(self, page_size: usize) -> Self {
        Self { page_size, ..self }
    }

    /// Opens `destination` with the chosen sink. The caller then calls the sink's `start`.
    pub(crate) fn open(self, destination: Destination<'_>) -> Result<PageQueue, CreateError> {
        let Self { strategy, page_size, ring_size } = self;
        if !(MIN_PAGE_SIZE..=MAX_PAGE_SIZE).contains(&page_size) {
            return Err(CreateError::PageSize(page_size));
        }
        match strategy {
            Strategy::Blocking => blocking::open(destination, page_size),
            Strategy::Background => background::open(destination, page_size),
            Strategy::Mapped => mapped::open(destination, page_size),
            Strategy::Ring => ring::open(destination, ring_size, page_size),
        }
    }
}

impl Default for SinkOptions {
    fn default() -> Self {
        Self {
            strategy: Strategy::default(),
            page_size: MAX_PAGE_SIZE,
            ring_size: ring::DEFAULT_SIZE,
        }
    }
}
