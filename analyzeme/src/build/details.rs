//! Finds and reads the file in which a recording describes a profile's items.

use super::saved::parse_versioned;
use super::{BuildError, Input};
use crate::compiler::Details;
use crate::source::without_compressor;
use std::path::{Path, PathBuf};

impl Details {
    /// Where those of `profile` are kept.
    pub fn path_beside(profile: &Path) -> PathBuf {
        without_compressor(profile).as_deref().unwrap_or(profile).with_extension("items.json")
    }

    /// Those of `profile`. Without a file they are empty.
    pub fn of(profile: &Input) -> Result<Self, BuildError> {
        let Some(input) = profile.details_file() else { return Ok(Self::default()) };
        let invalid = |cause| BuildError::NotItemDetails { origin: input.origin(), cause };
        let newer = |version| invalid(format!("it has version {version}; update mmprof").into());
        let details = parse_versioned(&input, Self::VERSION, newer, invalid)?;
        details.ok_or_else(|| invalid("it is not a JSON object".into()))
    }

    /// A profile is of use without them.
    pub(super) fn or_none(profile: &Input, faults: &mut Vec<BuildError>) -> Self {
        Self::of(profile).unwrap_or_else(|fault| {
            faults.push(fault);
            Self::default()
        })
    }
}
