use crate::messages;
use crate::outcome::Outcome;
use crate::output::{NO_INPUTS, Output};
use crate::render::tuning::{Delivery, TuningFormat, write_tuning};
use anyhow::{Context, Result, ensure};
use mmprof_core::os::Draft;
use mmprof_core::record::Workspace;
use mmprof_core::tune::{Ending, Tuner};
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

/// Try the fixes for a slow build on a copy, and get a patch with a measured gain
///
/// An edit enters the patch only if the workspace still checks and its tests still pass. One that
/// can change what the program does also has to be named with `--include`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mmprof tune
  mmprof tune --budget 20m --patch faster.patch
  mmprof tune --include features/tokio --apply
  mmprof tune --rebuild
  mmprof tune -- build --release")]
pub struct Args {
    /// The most time to take, such as 90s or 1h; about 25 clean builds are enough
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = humantime::parse_duration)]
    budget: Duration,
    /// Write the patch to this file instead of showing it
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,
    /// Make the edits in the workspace itself
    #[arg(long)]
    apply: bool,
    /// Allow edits that can change what the program does: a name from the result, its first part such as `features`, or `all`
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    include: Vec<String>,
    /// Tune the build after an edit, instead of the clean build
    #[arg(long)]
    rebuild: bool,
    /// The form of the output
    #[arg(long, value_enum, default_value_t)]
    format: TuningFormat,
    /// Cargo's command and arguments [default: build]
    #[arg(last = true, value_name = "CARGO ARGS")]
    cargo_args: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let workspace = Workspace::find(&args.cargo_args)?;
    // Find out now, and not after the whole budget.
    if let Some(path) = args.patch.as_ref().filter(|it| !it.exists() || it.is_file() || it.is_dir())
    {
        let is_manifest = path.extension().is_some_and(|it| it == "toml" || it == "lock");
        ensure!(
            !is_manifest && !path.is_dir(),
            "`{}` is no place for a patch; name a file such as `faster.patch`",
            path.display()
        );
        Draft::beside(path).with_context(|| format!("cannot write `{}`", path.display()))?;
    }
    let tuner = Tuner {
        budget: args.budget,
        is_rebuild: args.rebuild,
        include: &args.include,
        notify: &messages::notify,
    };
    let mut tuning = tuner.run(&workspace)?;

    let is_cut_short = matches!(tuning.ending, Ending::Interrupted | Ending::Failed);
    let output = args.patch.as_ref().map(Output::to);
    let written =
        output.map(|it| it.write(tuning.patch.paths(), |out| Ok(write!(out, "{}", tuning.patch)?)));
    let applied = (args.apply && !is_cut_short).then(|| tuning.patch.apply());
    let delivery = match (&applied, &written, &args.patch) {
        (Some(Ok(())), ..) => Delivery::Applied,
        (_, Some(Ok(())), Some(path)) => Delivery::Written(path),
        _ => Delivery::Shown,
    };
    Output::default().write(NO_INPUTS, |out| write_tuning(out, &tuning, delivery, args.format))?;
    written.transpose()?;
    applied.transpose()?;
    if is_cut_short && args.apply {
        messages::note("nothing was applied, since the tuning was cut short");
    }
    match tuning.error.take() {
        Some(error) => Err(error.into()),
        None => Ok(if is_cut_short { Outcome::Failed } else { Outcome::Done }),
    }
}
