//! Redacts a whole profile.

use super::key::key;
use super::rustc::{command, is_redacted, without_mark};
use analyzeme::ProfilingData;
use analyzeme::unstable::Patches;
use std::io;
use std::path::Path;

/// Returns the changes that redact `data`. Paths under `root` become relative to it.
///
/// Only rustc's strings are redacted, since another program chooses for itself what it records.
pub(crate) fn patches(data: &ProfilingData, root: Option<&Path>) -> Patches {
    let mut patches = Patches::default();
    if !is_redacted(&data.metadata().cmd) {
        if data.is_of_rustc() {
            data.patch_strings(&mut patches, |text| key(text, root));
        }
        // This comes last, because it marks the profile as done.
        let command = command(&data.metadata().cmd);
        data.patch_command(&mut patches, &[&command, without_mark(&command)]);
    }
    patches
}

/// Returns `data` redacted. If that changes anything, it is a copy, which may need a temporary
/// file.
pub(crate) fn redacted(data: ProfilingData) -> io::Result<ProfilingData> {
    let (patches, command) = (patches(&data, None), command(&data.metadata().cmd));
    let mut data = data.patched(&patches)?;
    data.set_command(command);
    Ok(data)
}
