//! The user's cargo settings that we override or need to know.

use super::arguments::CargoArgs;
use super::error::{RecordError, Result};
use cargo_config2::{Config, EnvConfigValue};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::num::NonZero;
use std::path::{Path, PathBuf};

/// A program and its first arguments, or empty if there is no runner.
pub(super) type Runner = Vec<OsString>;

pub(super) struct Settings {
    pub(super) wrapper: Option<PathBuf>,
    pub(super) rustdoc: Option<PathBuf>,
    /// The runner of each target whose programs cargo may run, by target triple.
    pub(super) runners: BTreeMap<String, Runner>,
    pub(super) cores: u32,
    /// How many units cargo runs at once.
    pub(super) jobs: u32,
    /// The `[env]` table, which cargo gives to all that it runs.
    pub(super) variables: BTreeMap<String, EnvConfigValue>,
    /// Whether a `--config` names a directory for intermediate files. That wins over our variable.
    pub(super) has_build_directory: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct BuildTable {
    rustc_wrapper: Option<PathBuf>,
    rustdoc: Option<PathBuf>,
    build_dir: Option<PathBuf>,
}

/// Parses one `--config` value, which is a file or a line of TOML. Cargo reports any error in it.
fn build_table(setting: &OsStr) -> Option<BuildTable> {
    #[derive(Deserialize)]
    struct File {
        build: BuildTable,
    }
    let file = std::path::absolute(setting).ok().filter(|path| path.is_file());
    let text = match &file {
        Some(file) => std::fs::read_to_string(file).ok()?,
        None => setting.to_str()?.to_owned(),
    };
    let BuildTable { rustc_wrapper, rustdoc, build_dir } =
        toml::from_str::<File>(&text).ok()?.build;
    // A file's paths are relative to its directory's parent. A bare name is looked up on the PATH.
    let base = file.as_deref().and_then(|file| file.ancestors().nth(2)).unwrap_or(Path::new("."));
    let resolve = |path: PathBuf| match path.components().count() {
        0 | 1 => Some(path),
        _ => std::path::absolute(base.join(path)).ok(),
    };
    Some(BuildTable {
        rustc_wrapper: rustc_wrapper.and_then(resolve),
        rustdoc: rustdoc.and_then(resolve),
        build_dir,
    })
}

/// Returns each target's runner. If the targets cannot be determined, their runs are not recorded,
/// and cargo reports the error.
fn runners(config: &Config, args: &CargoArgs) -> Option<BTreeMap<String, Runner>> {
    let asked = args.values_of("--target");
    let targets = config.build_target_for_config(asked.iter().filter_map(|it| it.to_str())).ok()?;
    let mut runners = BTreeMap::new();
    for target in targets {
        let words =
            |it: cargo_config2::PathAndArgs| [it.path.into()].into_iter().chain(it.args).collect();
        runners.insert(
            target.triple().to_owned(),
            config.runner(&target).ok()?.map(words).unwrap_or_default(),
        );
    }
    Some(runners)
}

/// Returns the value that a variable has in processes that an unwrapped cargo starts.
pub(super) fn users_value(name: &str, settings: &Settings) -> Option<OsString> {
    match (std::env::var_os(name), settings.variables.get(name)) {
        (None, Some(set)) | (_, Some(set @ EnvConfigValue { force: true, .. })) => {
            Some(set.value.clone())
        }
        (inherited, _) => inherited,
    }
}

impl Settings {
    pub(super) fn load(args: &CargoArgs, directory: &Path) -> Result<Self> {
        let config = Config::load_with_cwd(directory)
            .map_err(|cause| RecordError::Configuration(cause.into()))?;
        let (mut wrapper, mut rustdoc) =
            (config.build.rustc_wrapper.clone(), config.build.rustdoc.clone());
        // These two variables, unlike `CARGO_*`, win over `--config`.
        let is_unset = |variable| std::env::var_os(variable).is_none();
        let mut has_build_directory = false;
        for table in args.values_of("--config").iter().filter_map(|setting| build_table(setting)) {
            wrapper = table.rustc_wrapper.filter(|_| is_unset("RUSTC_WRAPPER")).or(wrapper);
            rustdoc = table.rustdoc.filter(|_| is_unset("RUSTDOC")).or(rustdoc);
            has_build_directory |= table.build_dir.is_some();
        }

        let cores = std::thread::available_parallelism().map_or(1, NonZero::get) as u32;
        let asked = [args.values_of("-j"), args.values_of("--jobs")].concat().pop();
        let jobs = match asked.and_then(|jobs| jobs.to_str()?.parse().ok()).or(config.build.jobs) {
            Some(jobs @ 1..) => jobs.unsigned_abs(),
            fewer => cores.saturating_add_signed(fewer.unwrap_or(0)).max(1),
        };
        let runners = if args.only_builds() { None } else { runners(&config, args) };
        let wrapper = wrapper.filter(|wrapper| !wrapper.as_os_str().is_empty());
        Ok(Self {
            wrapper,
            rustdoc,
            runners: runners.unwrap_or_default(),
            cores,
            jobs,
            variables: config.env,
            has_build_directory,
        })
    }
}
