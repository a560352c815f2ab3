//! Opens a profile, and names outputs after it, as upstream's tools do.

use analyzeme::{Filter, ProfilingData};
use anyhow::Result;
use mmprof_core::Input;
use std::path::{Path, PathBuf};

pub(super) struct Opened {
    pub(super) input: Input,
    pub(super) data: ProfilingData,
}

/// Opens a file or a stem, as upstream's tools do, and reports its damage.
pub(super) fn open(stem: &Path) -> Result<Opened> {
    let input = Input::file(analyzeme::find_profile(stem));
    let data = input.open()?;
    crate::messages::report_findings(&input, &data.findings_in_intervals(&Filter::new()));
    Ok(Opened { input, data })
}

/// Replaces the extension of `path`, and any compression suffix, with `ending`.
pub(super) fn renamed(path: &Path, ending: &str) -> PathBuf {
    let stem = path.with_extension("");
    if stem.extension().is_some_and(|extension| extension == "mm_profdata") { &stem } else { path }
        .with_extension(ending)
}
