//! Chooses the user's runner for a target, as cargo does.
//!
//! Whether a `cfg` holds depends on the compiler and on rustflags, which may depend on a `cfg`
//! themselves. So instead of evaluating it, we use the answer that the compiler gave cargo.

use super::error::{RecordError, Result};
use crate::os::{Action, OnFile};
use cargo_platform::{Cfg, CfgExpr};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// A program and its first arguments, or empty if there is no runner.
pub(super) type Runner = Vec<OsString>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Runners {
    /// Each target whose programs cargo may run, with the runner that is set for its triple.
    pub(super) by_triple: BTreeMap<String, Option<Runner>>,
    /// The runners by keys such as `cfg(unix)`. One for a triple wins over these.
    pub(super) by_cfg: BTreeMap<String, Runner>,
}

/// Returns the name by which cargo knows a target, which may be given as a file.
pub(super) fn triple_of(target: &str) -> &str {
    target
        .strip_suffix(".json")
        .map_or(target, |path| path.rsplit(['/', '\\']).next().unwrap_or(path))
}

/// Returns the file in `scratch` for what the compiler has told cargo about a target, or the host.
pub(super) fn probe_path(scratch: &Path, target: Option<&str>) -> PathBuf {
    scratch.join(format!("cfg-{}", triple_of(target.unwrap_or("host"))))
}

impl Runners {
    /// Returns the runner of `triple`. Rather than run a program without its runner, it fails.
    pub(super) fn of(&self, triple: &str, scratch: &Path) -> Result<Runner> {
        if let Some(Some(runner)) = self.by_triple.get(triple) {
            return Ok(runner.clone());
        } else if self.by_cfg.is_empty() {
            return Ok(Runner::new());
        }
        let path = Some(probe_path(scratch, Some(triple))).filter(|path| path.exists());
        let path = path.unwrap_or_else(|| probe_path(scratch, None));
        let answer = fs::read_to_string(&path).on(Action::Read, &path)?;
        // The crate's name ends the answers to cargo's other questions.
        let lines = answer.lines().rev().take_while(|&line| line != "___");
        let options = Vec::from_iter(
            lines.filter(|&it| it != "proc_macro").filter_map(|it| it.parse::<Cfg>().ok()),
        );
        let mut matching =
            self.by_cfg.iter().filter(|(key, _)| CfgExpr::matches_key(key, &options));
        match [matching.next(), matching.next()] {
            [Some((first, _)), Some((second, _))] => {
                Err(RecordError::SeveralRunners { keys: [first, second].map(String::clone) })
            }
            [only, _] => Ok(only.map(|(_, runner)| runner.clone()).unwrap_or_default()),
        }
    }
}
