use super::CreateError;
use crate::format::page::MAX_PAGE_SIZE;
use crate::setting::{UnknownName, choose};
use std::str::FromStr;
use std::{fmt, io};

/// Who writes a full page. All give the same streams for the same calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Strategy {
    /// The thread that filled it, while the others keep recording. If another thread is writing
    /// already, the page waits for the next write. The profiler starts no thread, so nothing is
    /// written while the program is idle.
    Blocking,
    /// A writer thread, which also writes out the last events of a program that has gone idle. When
    /// it is behind, the thread that filled a page helps. If it cannot start, the sink is blocking.
    #[default]
    Background,
    /// As blocking, with the buffers in a shared mapping of a side file, `PROFILE.buffers`. Whatever
    /// kills the process, `analyzeme` recovers every event from it, and the intervals that were
    /// open. A clean close removes it. Only [`ProfilerBuilder::create`](crate::ProfilerBuilder::create)
    /// and the constructors that take a path can use it.
    Mapped,
}

impl Strategy {
    fn name(self) -> &'static str {
        match self {
            Self::Blocking => "blocking",
            Self::Background => "background",
            Self::Mapped => "mapped",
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
        choose(name, &[Self::Blocking, Self::Background, Self::Mapped], Self::name)
    }
}

/// How a [`SerializationSinkBuilder`](crate::SerializationSinkBuilder) pages and writes.
#[derive(Clone, Copy, Debug)]
pub struct SinkOptions {
    pub(crate) strategy: Strategy,
    pub(crate) page_size: usize,
}

impl SinkOptions {
    /// The smallest page size. A page must hold more events than tracing its write adds.
    pub const MIN_PAGE_SIZE: usize = if cfg!(measureme_loom) { 64 } else { 256 };
    /// The largest page size that the format allows, 256 KiB.
    pub const MAX_PAGE_SIZE: usize = MAX_PAGE_SIZE;

    /// Sets who writes a full page.
    #[must_use]
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self { strategy, ..self }
    }

    /// Sets the most bytes in one page, from [`Self::MIN_PAGE_SIZE`] to [`Self::MAX_PAGE_SIZE`].
    #[must_use]
    pub fn page_size(self, page_size: usize) -> Self {
        Self { page_size, ..self }
    }

    /// For storage that the caller has opened, beside which there is no place for a side file.
    pub(crate) fn check_without_path(self) -> Result<(), CreateError> {
        if self.strategy == Strategy::Mapped {
            let cause =
                io::Error::new(io::ErrorKind::Unsupported, "it needs a profiler with a path");
            return Err(CreateError::Mapped { path: None, cause });
        }
        self.check()
    }

    pub(crate) fn check(self) -> Result<(), CreateError> {
        match self.page_size {
            Self::MIN_PAGE_SIZE..=Self::MAX_PAGE_SIZE => Ok(()),
            size => Err(CreateError::PageSize(size)),
        }
    }
}

impl Default for SinkOptions {
    fn default() -> Self {
        Self { strategy: Strategy::default(), page_size: MAX_PAGE_SIZE }
    }
}
