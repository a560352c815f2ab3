//! Real profiles: the installed rustc compiling regex-automata 0.4.9.

use crate::{IS_QUICK, scratch_root};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

pub const EVENT_SETS: &[&str] =
    if IS_QUICK { &["default"] } else { &["default", "default,args", "all"] };

const MANIFEST: &str = r#"[package]
name = "subject"
edition = "2021"

[lib]
path = "lib.rs"

[workspace]

[dependencies.regex-automata]
version = "=0.4.9"
"#;

/// A package that depends on regex-automata.
pub fn project() -> PathBuf {
    let project = scratch_root().join("subject");
    fs::create_dir_all(&project).unwrap();
    let features = if IS_QUICK { "default-features = false" } else { "" };
    fs::write(project.join("Cargo.toml"), [MANIFEST, features].concat()).unwrap();
    fs::write(project.join("lib.rs"), "").unwrap();
    project
}

/// The profile for `-Zself-profile-events=<events>`. It is made once, and kept under `target`.
pub fn profile(events: &str) -> PathBuf {
    let events = if IS_QUICK && events == "all" { "default" } else { events };
    let project = project();
    let kept = project.join(format!("{events}.mm_profdata"));
    if kept.exists() {
        return kept;
    }
    eprintln!("profiling regex-automata with the events `{events}`");
    // A new directory is a new flag, so cargo cannot skip the compilation.
    let output = tempfile::tempdir_in(&project).unwrap();
    let status = Command::new(env!("CARGO"))
        .args(["rustc", "--quiet", "-p", "regex-automata", "--lib", "--"])
        .arg(format!("-Zself-profile={}", output.path().display()))
        .arg(format!("-Zself-profile-events={events}"))
        .env("RUSTC_BOOTSTRAP", "1")
        .current_dir(&project)
        .status()
        .unwrap();
    assert!(status.success(), "cargo could not build regex-automata");
    let written = fs::read_dir(output.path()).unwrap().next().expect("rustc wrote a profile");
    fs::rename(written.unwrap().path(), &kept).unwrap();
    kept
}
