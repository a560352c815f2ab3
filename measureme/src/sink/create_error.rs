use super::queue::MIN_PAGE_SIZE;
use super::stats::WriteError;
use crate::counters::CounterError;
use crate::format::page::MAX_PAGE_SIZE;
use crate::format::ring::layout::{MAX_SIZE, MIN_SIZE};
use crate::format::side_file::SUFFIX;
use crate::setting::UnknownName;
use std::path::PathBuf;
use std::{fmt, io};

/// Why a profiler or a sink could not be created.
#[derive(Debug)]
#[non_exhaustive]
pub enum CreateError {
    /// The file, or a parent directory, could not be created.
    #[non_exhaustive]
    File {
        /// The profile's path.
        path: PathBuf,
        /// The operating system's error.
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
    /// The page size is outside the range that
    /// [`SinkOptions::page_size`](crate::SinkOptions::page_size) gives.
    PageSize(usize),
    /// The counter is not available.
    Counter(CounterError),
    /// The [mapped sink](crate::Strategy::Mapped) cannot create its side file.
    #[non_exhaustive]
    Mapped {
        /// The profile's path, if it has one.
        path: Option<PathBuf>,
        /// The cause, such as a full disk or a file system that cannot map files.
        cause: io::Error,
    },
    /// The [ring](crate::Strategy::Ring) cannot be created.
    #[non_exhaustive]
    Ring {
        /// The profile's path, if it has one.
        path: Option<PathBuf>,
        /// The cause, such as a full disk or a file system that cannot map files.
        cause: io::Error,
    },
    /// The size is outside the range that [`keep_last`](crate::ProfilerBuilder::keep_last) gives.
    RingSize(u64),
    /// `MEASUREME_KEEP_LAST` holds this text, which is not a size.
    NotASize(String),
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
                "a page size of {size} bytes is outside the range {MIN_PAGE_SIZE} to {MAX_PAGE_SIZE}"
            ),
            Self::Counter(cause) => cause.fmt(f),
            Self::Mapped { path, cause } => {
                f.write_str("the mapped sink cannot create its side file")?;
                if let Some(path) = path {
                    write!(f, " `{}{SUFFIX}`", path.display())?;
                }
                write!(f, ": {cause}; the `blocking` and `background` sinks need none")
            }
            Self::Ring { path: Some(path), cause } => {
                write!(f, "cannot create the ring `{}`: {cause}", path.display())
            }
            Self::Ring { path: None, cause } => write!(f, "cannot create a ring: {cause}"),
            Self::RingSize(size) => write!(
                f,
                "a ring of {size} bytes is too {}; give it from {} MiB to {} GiB",
                if *size < MIN_SIZE { "small" } else { "large" },
                MIN_SIZE >> 20,
                MAX_SIZE >> 30
            ),
            Self::NotASize(given) => write!(
                f,
                "MEASUREME_KEEP_LAST: {given:?} is not a size; give a number and one of the units B, KiB, MiB, GiB, kB, MB or GB, such as 16MiB"
            ),
        }
    }
}

impl std::error::Error for CreateError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::File { cause, .. } | Self::Mapped { cause, .. } | Self::Ring { cause, .. } => {
                Some(cause)
            }
            Self::Headers(cause) => Some(cause),
            Self::Variable { cause, .. } => Some(cause),
            Self::Counter(cause) => Some(cause),
            Self::PageSize(_) | Self::RingSize(_) | Self::NotASize(_) => None,
        }
    }
}
