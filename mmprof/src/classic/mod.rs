//! Upstream's six tools, with their flags, tables and file names, over this package's code.

pub mod crox;
pub mod mmedit;
pub mod mmview;
mod stacks;
pub mod summarize;

pub use stacks::{flamegraph, stack_collapse};

use analyzeme::ProfilingData;
use analyzeme::build::Input;
use anyhow::Result;
use std::path::{Path, PathBuf};

struct Opened {
    input: Input,
    data: ProfilingData,
}

/// Opens a file or a stem, as upstream's tools do.
fn open(stem: &Path) -> Result<Opened> {
    let input = crate::input::file(analyzeme::find_profile(stem));
    let data = crate::input::open_and_report(&input)?;
    Ok(Opened { input, data })
}

/// `path` with `ending` in place of its extension, and of a compressor's before that.
fn renamed(path: &Path, ending: &str) -> PathBuf {
    let stem = path.with_extension("");
    if stem.extension().is_some_and(|extension| extension == "mm_profdata") { &stem } else { path }
        .with_extension(ending)
}
