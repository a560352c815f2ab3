use crate::counters::CounterError;
use crate::{SinkOptions, UnknownName, WriteError};
use std::path::PathBuf;
use std::{fmt, io};

/// Why a profiler or a sink could not be created.
#[derive(Debug)]
#[non_exhaustive]
pub enum CreateError {
    /// The file, or a folder above it, could not be made.
    #[non_exhaustive]
    File {
        /// The profile's path.
        path: PathBuf,
        /// What the operating system said.
        cause: io::Error,
    },
    /// The headers could not be written.
    Headers(WriteError),
    /// An environment variable holds an unknown value.
    #[non_exhaustive]
    Variable {
        /// The variable.
        name: &'static str,
        /// Its value, and the valid ones.
        cause: UnknownName,
    },
    /// The page size is outside the range that [`SinkOptions::page_size`] gives.
    PageSize(usize),
    /// The counter is not available.
    Counter(CounterError),
}

// Hosts such as rustc print only the outermost message, so it includes the cause.
impl fmt::Display for CreateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { path, cause } => {
                write!(f, "cannot create the profile `{}`: {cause}", path.display())
            }
            Self::Headers(cause) => cause.fmt(f),
            Self::Variable { name, cause } => write!(f, "{name}: {cause}"),
            Self::PageSize(size) => write!(
                f,
                "a page size of {size} bytes is outside the range {} to {}",
                SinkOptions::MIN_PAGE_SIZE,
                SinkOptions::MAX_PAGE_SIZE
            ),
            Self::Counter(cause) => cause.fmt(f),
        }
    }
}

impl std::error::Error for CreateError {}
