//! Implements `record --pack`. Packing runs after the build, so that it does not affect its times.

use super::error::{RecordError, Result};
use super::plan::relative;
use crate::notice::{Notice, Notify};
use crate::os::write_file;
use crate::recording::{BuildLog, Input, UNIT_MARKER};
use std::fs;
use std::path::{Path, PathBuf};

pub(super) fn pack_profiles(log: &mut BuildLog, directory: &Path, notify: Notify<'_>) {
    for profile in log.units.iter_mut().filter_map(|unit| unit.profile.as_mut()) {
        match pack_in_place(&Input::file(directory.join(&profile)), notify) {
            Ok(packed) => *profile = relative(&packed, directory),
            Err(error) => {
                notify(Notice::StaysUnpacked { profile: profile.clone(), cause: error.into() })
            }
        }
    }
}

fn pack_in_place(input: &Input, notify: Notify<'_>) -> Result<PathBuf> {
    let packed = input.path().with_extension("mmz");
    let name = packed.file_name().unwrap_or_default().to_string_lossy();
    fs::write(packed.with_file_name(UNIT_MARKER), name.as_bytes())?;
    write_file(&packed, |out| input.pack(out, notify).map(drop).map_err(RecordError::from))?;
    for file in input.side_file().into_iter().chain([input.path().to_owned()]) {
        fs::remove_file(file)?;
    }
    Ok(packed)
}
