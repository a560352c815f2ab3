use super::gate::{GateArgs, conclude};
use crate::input::find_local_runs;
use crate::load::load_side;
use crate::messages::notify;
use crate::outcome::Outcome;
use crate::output::{NO_INPUTS, Output};
use crate::profiler_args::{ProfilerArgs, Purpose};
use crate::render::build::report_signals;
use crate::render::comparison::{ComparisonReport, DiffFormat};
use crate::render::context::Context;
use crate::render::counters::CounterComparison;
use crate::table::{markdown_text, row_limit};
use crate::text::printable;
use crate::{flame, messages};
use analyzeme::Filter;
use anyhow::Result;
use mmprof_core::compare::{BASE, CHANGE, CompareError, Experiment, FunctionComparison, Variant};
use mmprof_core::profilers::{External, Profiler, counters};
use mmprof_core::record::{Extent, backdate, units};
use mmprof_core::{By, Comparison, Metric};
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

const FLAME_GRAPH: &str = "comparison.svg";
const OUTPUTS: [&str; 3] = [FLAME_GRAPH, "comparison.txt", "comparison.json"];

/// Build the workspace under two toolchains, or two revisions of it, and show what differs
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mmprof compare --base-rev main --change-rev HEAD --fail-above 2 -- check
  mmprof compare --base +stable --change +nightly -- check
  mmprof compare --base +stable --change +beta --profiler counters
  mmprof compare --base +nightly --change build/host/stage1/bin/rustc --profiler cachegrind --runs 1
  mmprof compare --base +1.94.0 --change +1.95.0 --scenario incr-unchanged -- build --release")]
pub struct Args {
    /// `+NAME` for rustup, or the path of a rustc
    #[arg(
        long,
        value_name = "TOOLCHAIN",
        required_unless_present = "base_rev",
        requires = "change"
    )]
    base: Option<String>,
    /// The toolchain to compare with it
    #[arg(long, value_name = "TOOLCHAIN", requires = "base")]
    change: Option<String>,
    /// A git revision, in place of a toolchain; it is built from a copy
    #[arg(long, value_name = "REV", requires = "change_rev", conflicts_with_all = ["base", "change"])]
    base_rev: Option<String>,
    /// The revision to compare with it
    #[arg(long, value_name = "REV", requires = "base_rev", conflicts_with_all = ["base", "change"])]
    change_rev: Option<String>,
    #[command(flatten)]
    gate: GateArgs,
    /// Profiled builds for each side
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// What is built
    #[arg(long, value_enum, default_value = "full")]
    scenario: Scenario,
    /// The directory for the raw output and the comparison [default: target/mmprof/compare]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// How many rows a table shows; 0 for all
    #[arg(long, value_name = "N", default_value_t = 12)]
    top: usize,
    /// The form of what is printed
    #[arg(long, value_enum, default_value_t)]
    format: DiffFormat,
    /// Cargo's command and arguments, such as `check`, `build --release` or `doc` [default: build]
    #[arg(last = true, value_name = "CARGO ARGS")]
    cargo_args: Vec<OsString>,
    #[command(flatten)]
    profiler: ProfilerArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Scenario {
    /// The workspace's crates from scratch
    Full,
    /// The same again, with an incremental cache and no edit
    IncrUnchanged,
}

enum Report {
    Rows(Box<ComparisonReport>),
    Counters(CounterComparison),
}

impl Args {
    fn variants(&self) -> Result<[Variant; 2]> {
        let of = |names, toolchain: &Option<String>, revision: &Option<String>| match revision {
            Some(revision) => Variant::of_revision(names, revision, &self.cargo_args),
            None => Variant::of_toolchain(
                names,
                toolchain.as_deref().unwrap_or_default(),
                &self.cargo_args,
            ),
        };
        Ok([of(BASE, &self.base, &self.base_rev)?, of(CHANGE, &self.change, &self.change_rev)?])
    }
}

pub fn run(args: &Args) -> Result<Outcome> {
    let (profiler, metric) = (args.profiler.ready(Purpose::Comparing)?, args.gate.metric());
    // The other profilers have their own reports, which do not use the default metric.
    let is_self_profile = matches!(profiler, Profiler::SelfProfile { .. });
    let needs_metric = is_self_profile || metric != Metric::Time || args.gate.has_limit();
    if needs_metric {
        profiler.ensure_measures(metric)?;
    }
    let sides = args.variants()?;
    let directory =
        args.output.clone().unwrap_or_else(|| sides[0].workspace.own_directory.join("compare"));
    let extent = if args.scenario == Scenario::Full { Extent::Full } else { Extent::Incremental };
    let experiment = Experiment {
        sides: &sides,
        profiler: &profiler,
        directory: &directory,
        runs: args.runs,
        extent,
        notify: &notify,
    };
    let _reservation = experiment.reserve()?;
    build(&experiment).inspect_err(|error| {
        if let CompareError::BuildFailed { units, .. } = error {
            report_signals(units);
        }
    })?;

    let runs = experiment.recordings();
    // Every profiler leaves the CPU time, so that gives the context where no metric is needed.
    let compared = if needs_metric { metric } else { Metric::Cpu };
    let load = |runs| load_side(runs, find_local_runs, compared, By::Label, &Filter::new());
    let sides_loaded = load(&runs[0]).and_then(|base| Ok((base, load(&runs[1])?)));
    let (mut by_metric, mut judgement, mut context) = (None, None, Context::default());
    if needs_metric || sides_loaded.is_ok() {
        let (base, change) = sides_loaded?;
        let comparison = Comparison::of(compared, &base.runs, &change.runs)?;
        judgement = args.gate.judge(&comparison, &base, &change)?;
        context = Context::of(&comparison);
        by_metric = needs_metric.then_some(comparison);
    }
    let report = match (&profiler, by_metric) {
        // Its rows by function are more useful than rows by crate.
        (Profiler::External(external), _)
            if matches!(metric, Metric::Time | Metric::Instructions) =>
        {
            Report::Rows(compare_functions(&experiment, external, context.clone())?.into())
        }
        (_, Some(comparison)) => Report::Rows(ComparisonReport::of(comparison, metric).into()),
        (_, None) => {
            let load = |runs: &[PathBuf]| -> Result<Vec<_>> {
                runs.iter().map(|run| Ok(counters::read_units(&units(run)?)?)).collect()
            };
            Report::Counters(CounterComparison::of(&load(&runs[0])?, &load(&runs[1])?))
        }
    };
    let write = |out: &mut dyn Write, format| {
        if matches!(format, DiffFormat::Table | DiffFormat::Markdown) {
            for Variant { name, description, .. } in &sides {
                let line = format!("{:<7} {description}", format!("{name}:"));
                match format {
                    DiffFormat::Markdown => writeln!(out, "- {}", markdown_text(&line))?,
                    _ => writeln!(out, "{}", printable(&line))?,
                }
            }
            writeln!(out)?;
        }
        match &report {
            Report::Rows(rows) => rows.write(out, format, row_limit(args.top), judgement.as_ref()),
            Report::Counters(counters) => {
                counters.write(out, format, row_limit(args.top), &context)
            }
        }
    };
    Output::to(directory.join("comparison.txt"))
        .write(NO_INPUTS, |out| write(out, DiffFormat::Table))?;
    Output::to(directory.join("comparison.json"))
        .write(NO_INPUTS, |out| write(out, DiffFormat::Json))?;
    OUTPUTS.iter().for_each(|name| backdate(&directory.join(name)));
    Output::default().write(NO_INPUTS, |out| write(out, args.format))?;
    messages::note(format!("the raw output and the comparison are in `{}`", directory.display()));
    Ok(conclude(judgement.as_ref(), &context))
}

fn build(experiment: &Experiment<'_>) -> Result<(), CompareError> {
    experiment.prepare()?;
    // The previous comparison is removed only once both sides are known to build.
    for stale in OUTPUTS {
        let _ = std::fs::remove_file(experiment.directory.join(stale));
    }
    experiment.run()
}

fn compare_functions(
    experiment: &Experiment<'_>,
    external: &External,
    context: Context,
) -> Result<ComparisonReport> {
    let FunctionComparison { rows, samples: [before, after] } =
        experiment.compare_functions(external)?;
    let Experiment { sides: [base, change], directory, .. } = experiment;
    if after.stacks.total() > 0 {
        let title = format!("{} against {}", change.description, base.description);
        Output::to(directory.join(FLAME_GRAPH)).write(NO_INPUTS, |out| {
            flame::write_svg(out, after.stacks, Some(&before.stacks), &title, "samples")
        })?;
    }
    Ok(ComparisonReport {
        context,
        spans: Vec::new(),
        marks_waits: false,
        metric: Metric::Time,
        counter: external.counter(),
        key_heading: "Function".to_owned(),
        rows,
        crates: None,
        artifact_sizes: Vec::new(),
    })
}
