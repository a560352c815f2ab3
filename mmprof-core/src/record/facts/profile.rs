//! Finds where the settings of the build's cargo profile are made.

use super::manifest::Document;
use crate::record::config::variable_of;
use crate::record::toml_keys::owned;
use crate::record::workspace::Workspace;
use crate::recording::{Place, Profile, Setting};

/// The settings that the rules and the tuner ask about.
const SETTINGS: [&str; 9] = [
    "debug",
    "lto",
    "codegen-units",
    "panic",
    "opt-level",
    "incremental",
    "build-override.opt-level",
    "package.*.opt-level",
    "package.*.debug",
];
const MAX_INHERITANCE: usize = 8;

/// Returns the build's profile, or `None` for a command that chooses its own, such as an alias.
pub(super) fn of(workspace: &Workspace, manifest: &Document) -> Option<Profile> {
    // A variable wins over the configuration, and that over the manifest.
    let find = |profile: &str, name: &str| {
        let key = owned(&Vec::from_iter(["profile", profile].into_iter().chain(name.split('.'))));
        let variable = variable_of(&key.join("."));
        let (value, place) = if let Ok(value) = std::env::var(&variable) {
            (value, Place { file: variable, line: 0, key })
        } else if let Some(setting) = workspace.settings.profiles.iter().find(|it| it.key == key) {
            let in_file =
                setting.file.as_ref().map(|file| Document::read(file, &workspace.root).place(&key));
            (
                setting.text().to_owned(),
                in_file.unwrap_or(Place { file: "--config".into(), line: 0, key }),
            )
        } else {
            (manifest.keys.get(&key)?.text().to_owned(), manifest.place(&key))
        };
        Some(Setting { name: name.to_owned(), value, place })
    };
    let parent = |profile: &String| match profile.as_str() {
        "test" => Some("dev".to_owned()),
        "bench" => Some("release".to_owned()),
        _ => find(profile, "inherits").map(|it| it.value),
    };
    let chain = Vec::from_iter(
        std::iter::successors(workspace.args.profile(), parent).take(MAX_INHERITANCE),
    );
    // An edit to `test` alone would make `cargo test` compile everything a second time.
    let edited = chain.iter().find(|name| !matches!(name.as_str(), "test" | "bench"))?;
    let keys = manifest
        .keys
        .iter()
        .map(|(key, _)| key)
        .chain(workspace.settings.profiles.iter().map(|it| &it.key[..]));
    let mut overrides = keys.filter(
        |key| matches!(key, [_, name, table, _, _] if chain.contains(name) && table == "package"),
    );
    Some(Profile {
        table: manifest.place(&owned(&["profile", edited])),
        is_release: chain.iter().any(|name| name == "release"),
        overrides_debug: overrides.any(|key| key[4] == "debug"),
        is_overridden: ["debuginfo", "-g", "lto", "codegen-units"].iter().any(|it| {
            workspace
                .settings
                .rustflags
                .split([' ', '='])
                .any(|word| word.trim_start_matches("-C") == *it)
        }),
        settings: SETTINGS
            .iter()
            .filter_map(|name| chain.iter().find_map(|profile| find(profile, name)))
            .collect(),
    })
}
