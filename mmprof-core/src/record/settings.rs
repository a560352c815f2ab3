//! The user's cargo settings that we override or need to know.

use super::arguments::CargoArgs;
use super::config::{Config, Setting, command, program, variable_of};
use super::error::{RecordError, Result};
use super::runner::{Runner, Runners, triple_of};
use crate::redact;
use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::num::NonZero;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub(super) struct Settings {
    pub(super) wrapper: Option<PathBuf>,
    pub(super) rustdoc: Option<PathBuf>,
    pub(super) runners: Runners,
    /// Whether cargo may run programs, and cannot say with which runners.
    pub(super) has_unknown_runner: bool,
    /// How many units cargo runs at once.
    pub(super) jobs: u32,
    /// The configuration's `[profile]` tables.
    pub(super) profiles: Vec<Setting>,
    /// What may be kept of the user's flags for rustc.
    pub(super) rustflags: String,
    /// The configuration's `rustflags` keys, in `[build]` and in `[target]` tables.
    pub(super) flag_settings: Vec<Setting>,
    /// The `[env]` table, which cargo gives to all that it runs.
    variables: BTreeMap<String, Variable>,
    /// Whether a `--config` may name a directory for intermediate files. That wins over our
    /// variable.
    pub(super) has_build_directory: bool,
}

struct Variable {
    value: OsString,
    is_forced: bool,
}

pub(super) fn cores() -> u32 {
    std::thread::available_parallelism().map_or(1, NonZero::get) as u32
}

impl Settings {
    pub(super) fn load(args: &CargoArgs, directory: &Path) -> Result<Self> {
        let mut settings = match Config::ask(args, directory, None)? {
            Some(config) => Self::of(config, args, directory)?,
            None => Self::of_old_cargo(args, directory)?,
        };
        // These two variables win over all configuration.
        let given = |name| env::var_os(name).map(|path| program(path, directory));
        settings.wrapper = given("RUSTC_WRAPPER").or(settings.wrapper);
        settings.wrapper.take_if(|wrapper| wrapper.as_os_str().is_empty());
        settings.rustdoc = given("RUSTDOC").or(settings.rustdoc);
        let flags =
            ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS"].iter().find_map(|it| env::var(it).ok());
        settings.rustflags =
            redact::rustflags(&flags.unwrap_or(settings.rustflags).replace('\x1F', " "));
        Ok(settings)
    }

    fn of(mut config: Config, args: &CargoArgs, directory: &Path) -> Result<Self> {
        for key in [
            "build.rustc-wrapper",
            "build.rustdoc",
            "build.jobs",
            "build.target",
            "build.rustflags",
        ] {
            config.add_variable(key, args, directory)?;
        }
        let configured_flags =
            config.settings().iter().filter(|it| it.key.last().is_some_and(|it| it == "rustflags"));
        let tool = |name| config.get(&["build", name]).map(|it| program(it.text(), &it.base));
        let mut settings = Self {
            wrapper: tool("rustc-wrapper"),
            rustdoc: tool("rustdoc"),
            jobs: jobs(args, config.get(&["build", "jobs"]).and_then(|it| it.text().parse().ok())),
            variables: variables(&config),
            profiles: config
                .settings()
                .iter()
                .filter(|it| it.key[0] == "profile")
                .cloned()
                .collect(),
            flag_settings: configured_flags.clone().cloned().collect(),
            rustflags: Vec::from_iter(
                configured_flags.flat_map(|it| &it.values).map(String::as_str),
            )
            .join(" "),
            has_build_directory: config.get(&["build", "build-dir"]).is_some()
                && !args.values_of("--config").is_empty(),
            ..Self::default()
        };
        if !args.only_builds() {
            let with_runner =
                |triple: String| (triple.clone(), runner(&config, &triple, directory));
            let for_cfg = |it: &Setting| match &it.key[..] {
                [table, key, name]
                    if table == "target" && key.starts_with("cfg(") && name == "runner" =>
                {
                    Some((key.clone(), it.command()))
                }
                _ => None,
            };
            settings.runners = Runners {
                by_triple: triples(&config, args, directory).into_iter().map(with_runner).collect(),
                by_cfg: config.settings().iter().filter_map(for_cfg).collect(),
            };
        }
        Ok(settings)
    }

    /// Reads the files for a cargo that cannot be asked. It has neither `include` nor `--config`.
    fn of_old_cargo(args: &CargoArgs, directory: &Path) -> Result<Self> {
        let config = cargo_config2::Config::load_with_cwd(directory)
            .map_err(|cause| RecordError::Configuration(cause.into()))?;
        Ok(Self {
            wrapper: config.build.rustc_wrapper,
            rustdoc: config.build.rustdoc,
            jobs: jobs(args, config.build.jobs),
            has_unknown_runner: !args.only_builds(),
            ..Self::default()
        })
    }

    /// Returns the value that a variable has in processes that an unwrapped cargo starts.
    pub(super) fn users_value(&self, name: &str) -> Option<OsString> {
        match (env::var_os(name), self.variables.get(name)) {
            (None, Some(set)) | (_, Some(set @ Variable { is_forced: true, .. })) => {
                Some(set.value.clone())
            }
            (inherited, _) => inherited,
        }
    }

    /// Returns true if the `[env]` table decides the value of a variable.
    pub(super) fn sets(&self, name: &str) -> bool {
        self.variables.get(name).is_some_and(|it| it.is_forced || env::var_os(name).is_none())
    }
}

/// Returns the number of jobs. A negative number is added to the cores, and a word means them all.
fn jobs(args: &CargoArgs, configured: Option<i32>) -> u32 {
    let asked = [args.values_of("-j"), args.values_of("--jobs")].concat().pop();
    match asked.map_or(configured, |jobs| jobs.to_str()?.parse().ok()) {
        Some(jobs @ 1..) => jobs.unsigned_abs(),
        fewer => cores().saturating_add_signed(fewer.unwrap_or(0)).max(1),
    }
}

fn variables(config: &Config) -> BTreeMap<String, Variable> {
    let mut variables = BTreeMap::new();
    for setting in config.settings() {
        let name = match &Vec::from_iter(setting.key.iter().map(String::as_str))[..] {
            ["env", name] | ["env", name, "value"] => *name,
            _ => continue,
        };
        let is = |flag| config.get(&["env", name, flag]).is_some_and(|it| it.text() == "true");
        let base = if is("relative") { &setting.base } else { Path::new("") };
        let variable = Variable { value: base.join(setting.text()).into(), is_forced: is("force") };
        variables.insert(name.to_owned(), variable);
    }
    variables
}

/// Returns the targets that cargo may build for. A wrong guess only leaves some runs untimed.
fn triples(config: &Config, args: &CargoArgs, directory: &Path) -> Vec<String> {
    let mut targets = Vec::from_iter(
        args.values_of("--target").iter().map(|it| it.to_string_lossy().into_owned()),
    );
    if let Some(configured) = config.get(&["build", "target"]).filter(|_| targets.is_empty()) {
        targets.clone_from(&configured.values);
    }
    if targets.is_empty() || targets.iter().any(|target| target == "host-tuple") {
        targets.extend(args.host(directory));
    }
    targets.iter().map(|target| triple_of(target).to_owned()).collect()
}

/// Returns the runner that is set for exactly `triple`.
fn runner(config: &Config, triple: &str, directory: &Path) -> Option<Runner> {
    match env::var(variable_of(&format!("target.{triple}.runner"))) {
        Ok(line) => Some(command(line.split_whitespace(), directory)),
        Err(_) => config.get(&["target", triple, "runner"]).map(Setting::command),
    }
}
