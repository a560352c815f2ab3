//! `record --pack`. It comes after the build, whose times it would otherwise be part of.

use super::UNIT_MARKER;
use super::plan::relative;
use crate::input::{self, pack};
use crate::messages;
use crate::output::Output;
use analyzeme::build::{BuildLog, Input};
use anyhow::Result;
use std::fs;
use std::path::{Path, PathBuf};

pub(super) fn pack_profiles(log: &mut BuildLog, folder: &Path) {
    for profile in log.units.iter_mut().filter_map(|unit| unit.profile.as_mut()) {
        match pack_in_place(&input::file(folder.join(&profile))) {
            Ok(packed) => *profile = relative(&packed, folder),
            Err(error) => messages::warn(format!("`{profile}` stays unpacked: {error:#}")),
        }
    }
}

fn pack_in_place(input: &Input) -> Result<PathBuf> {
    let packed = input.path().with_extension("mmz");
    let name = packed.file_name().unwrap_or_default().to_string_lossy();
    fs::write(packed.with_file_name(UNIT_MARKER), name.as_bytes())?;
    Output::to(&packed).write([input], |out| pack(input, out))?;
    for file in input.side_file().into_iter().chain([input.path().to_owned()]) {
        fs::remove_file(file)?;
    }
    Ok(packed)
}
