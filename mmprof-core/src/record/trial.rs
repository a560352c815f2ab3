//! Builds a copy of the workspace repeatedly, with the user's own settings.

use super::error::Result;
use super::facts::{Document, Manifest};
use super::plan::TARGET_VARIABLE;
use super::shim::is_compiler_cache;
use super::toolchain::{directory_override, stdout_of};
use super::workspace::Workspace;
use crate::os::{Action, OnFile};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

/// The local packages outside the workspace's root that it uses, directly or not.
pub(crate) struct PathDependencies {
    pub(crate) directories: BTreeSet<PathBuf>,
    /// Whether one of them is a member, or a relative path leads back into the root.
    pub(crate) lead_back: bool,
}

/// How a linker can be chosen for the host.
pub(crate) struct Linking {
    pub(crate) host: String,
    /// The `rustflags` of the host's table in the workspace's own configuration.
    pub(crate) flags: Vec<String>,
    /// The workspace's configuration file, which may not exist yet.
    pub(crate) file: &'static str,
}

/// Resolves `..` as cargo does, without following links.
fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}

impl Workspace {
    /// Returns what may be shown of the user's command.
    pub(crate) fn command_line(&self) -> String {
        self.args.command_line()
    }

    pub(crate) fn path_dependencies(&self) -> PathDependencies {
        let is_outside = |path: &Path| !path.starts_with(&self.root);
        let mut pending = [&self.member_directories[..], std::slice::from_ref(&self.root)].concat();
        let mut lead_back = pending.iter().any(|it| is_outside(it));
        let (mut seen, root) = (BTreeSet::new(), Document::manifest(&self.root, &self.root));
        let by_name = |path: &Path| {
            path.ancestors().any(|it| it.ends_with("..") && is_outside(&normalized(it)))
        };
        while let Some(directory) = pending.pop() {
            if seen.insert(directory.clone()) {
                for path in Manifest::read(&directory, &self.root, &root).paths() {
                    let target = normalized(&path);
                    lead_back |= !is_outside(&target) && (is_outside(&directory) || by_name(&path));
                    pending.push(target);
                }
            }
        }
        PathDependencies {
            directories: seen.into_iter().filter(|it| is_outside(it)).collect(),
            lead_back,
        }
    }

    /// Returns the workspace in a copy. `copy_of` gives the place of an absolute path in it. Cargo's
    /// output goes to a [transcript](Self::read_transcript) in `own_directory`.
    pub(crate) fn for_trials(
        &self,
        copy_of: impl Fn(&Path) -> PathBuf,
        own_directory: PathBuf,
    ) -> Result<Self> {
        let mut args = self.args.clone();
        args.toolchain = args.toolchain.or_else(directory_override);
        args.map_values("--manifest-path", |it| {
            copy_of(&normalized(&self.directory.join(it))).into()
        });
        // Edits change the copy's lock file.
        let offline = args.has_any(&["--frozen"]).then(|| OsString::from("--offline"));
        args.rest = args.edited(&["--locked", "--frozen"], offline.as_slice());
        let mut copy = Self::at(&copy_of(&self.directory), args)?;
        // With a compiler cache, only the first clean build would be one.
        copy.settings.wrapper.take_if(|it| is_compiler_cache(it));
        Ok(Self { transcript: Some(own_directory.join("transcript")), own_directory, ..copy })
    }

    /// Sends the output of `cargo` to the transcript, if there is one.
    pub(super) fn redirect(&self, cargo: &mut Command) -> Result<()> {
        if let Some(path) = &self.transcript {
            self.create_own_directory()?;
            let file = File::create(path).on(Action::Write, path)?;
            cargo.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
            cargo.env("CARGO_TERM_COLOR", "never").env("CARGO_TERM_QUIET", "false");
            cargo.env("CARGO_TERM_VERBOSE", "false").env_remove("RUST_TEST_NOCAPTURE");
            // The copy may share the user's repository, and caches of C compilers hide work too.
            cargo.env("GIT_OPTIONAL_LOCKS", "0").env("CCACHE_DISABLE", "1");
        }
        Ok(())
    }

    /// Returns what the last cargo printed.
    pub(crate) fn read_transcript(&self) -> String {
        let bytes = self.transcript.as_ref().and_then(|it| std::fs::read(it).ok());
        String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
    }

    /// Returns a plain cargo that builds in the directory `cache` of ours. It runs `subcommand` with
    /// the user's configuration and profile, or else the user's whole command.
    pub(crate) fn plain_cargo(&self, cache: &str, subcommand: Option<&[&str]>) -> Result<Command> {
        let (args, cache) = (&self.args, self.own_directory.join(cache));
        let mut cargo = args.cargo(&self.directory);
        cargo.env(TARGET_VARIABLE, &cache).env("CARGO_BUILD_BUILD_DIR", &cache);
        cargo.env("RUSTC_WRAPPER", self.settings.wrapper.clone().unwrap_or_default());
        let added = self.build_directory_argument(&cache);
        match subcommand {
            None => cargo.args(args.edited(&[], &added)),
            Some(words) => {
                cargo.args(words).args(args.repeated(&[
                    "--manifest-path",
                    "--config",
                    "-Z",
                    "-j",
                    "--jobs",
                ]));
                let profile = args.profile().filter(|it| it != "dev" && it != "test");
                cargo.args(profile.map(|it| format!("--profile={it}")));
                cargo.args(args.has_any(&["--offline"]).then_some("--offline")).args(added)
            }
        };
        self.redirect(&mut cargo)?;
        Ok(cargo)
    }

    /// Returns the user's arguments that turn features on.
    pub(crate) fn feature_arguments(&self) -> Vec<OsString> {
        let all = self.args.has_any(&["--all-features"]).then(|| "--all-features".into());
        self.args.repeated(&["--features", "-F"]).into_iter().chain(all).collect()
    }

    /// Returns the argument that makes cargo compile all that it can, if this cargo has it.
    pub(crate) fn keep_going(&self) -> Vec<OsString> {
        let help = stdout_of(self.args.cargo(&self.directory).args(["check", "--help"]))
            .unwrap_or_default();
        let is_known =
            help.lines().any(|line| line.contains("--keep-going") && !line.contains("unstable"));
        Vec::from_iter(is_known.then(|| "--keep-going".into()))
    }

    /// Returns true if a member promises to build with a Rust before 1.`minor`.
    pub(crate) fn supports_rust_before(&self, minor: u32) -> bool {
        self.member_directories.iter().chain([&self.root]).any(|directory| {
            Document::manifest(directory, &self.root).rust_minor().is_some_and(|it| it < minor)
        })
    }

    /// Returns how to choose a linker, or `None` if the user has chosen one, builds for another
    /// target, or has rustflags that conflict with those of the host's table.
    pub(crate) fn linking(&self) -> Option<Linking> {
        let host = self.args.host(&self.directory)?;
        let settings = &self.settings.flag_settings;
        let is_in_the_way = ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS"]
            .iter()
            .any(|it| std::env::var_os(it).is_some())
            || !self.args.values_of("--target").is_empty()
            || settings
                .iter()
                .any(|it| it.key[0] == "build" || it.values.concat().contains("-fuse-ld"));
        let file = match self.root.join(".cargo/config").exists() {
            true => ".cargo/config",
            false => ".cargo/config.toml",
        };
        let own = Document::read(&self.root.join(file), &self.root);
        let flags = own
            .field(&["target".to_owned(), host.clone()], "rustflags")
            .unwrap_or_default()
            .to_vec();
        let is_text = settings.iter().any(|it| !it.is_list && it.key.contains(&host));
        (!is_in_the_way && !is_text).then_some(Linking { host, flags, file })
    }
}
