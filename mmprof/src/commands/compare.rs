use super::row_limit;
use crate::cargo::{Extent, Recorded, Recording, Toolchain, Workspace, remove_recording, units};
use crate::flame;
use crate::input::find_local;
use crate::load::Side;
use crate::outcome::Outcome;
use crate::output::{NO_INPUTS, Output};
use crate::profilers::{External, Profiler, ProfilerArgs, Purpose, Samples, counters};
use crate::report::comparison::{ComparisonReport, DiffFormat};
use crate::report::counters::CounterComparison;
use crate::text::{self, printable};
use analyzeme::build::By;
use analyzeme::{Diff, Filter, Run};
use anyhow::{Result, ensure};
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

const FLAME_GRAPH: &str = "comparison.svg";

/// Build the workspace under two toolchains, and show what differs
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mmprof compare --base +stable --change +nightly -- check
  mmprof compare --base +stable --change +beta --profiler counters
  mmprof compare --base +nightly --change build/host/stage1/bin/rustc --profiler cachegrind --runs 1
  mmprof compare --base +1.94.0 --change +1.95.0 --scenario incr-unchanged -- build --release")]
pub struct Args {
    /// `+NAME` for rustup, or the path of a rustc
    #[arg(long, value_name = "TOOLCHAIN")]
    base: String,
    /// The toolchain to compare with it
    #[arg(long, value_name = "TOOLCHAIN")]
    change: String,
    /// Profiled builds for each side
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// What is built
    #[arg(long, value_enum, default_value = "full")]
    scenario: Scenario,
    /// The folder for the raw output and the comparison [default: target/mmprof/compare]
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

struct Contestant {
    name: &'static str,
    toolchain: Toolchain,
    /// Of the same length on both sides, since paths cost the compiler instructions.
    cache: &'static str,
    runs: Vec<PathBuf>,
}

enum Report {
    Rows(Box<ComparisonReport>),
    Counters(CounterComparison),
}

pub fn run(args: &Args) -> Result<Outcome> {
    let toolchains = [Toolchain::find(&args.base)?, Toolchain::find(&args.change)?];
    let profiler = args.profiler.ready(Purpose::Comparing)?;
    let workspace = Workspace::find(&args.cargo_args)?;
    let folder = args.output.clone().unwrap_or_else(|| workspace.home.join("compare"));
    let contestant = |name, cache, toolchain| {
        let runs = (1..=args.runs).map(|run| run_folder(&folder, name, run)).collect();
        Contestant { name, toolchain, cache, runs }
    };
    let [base, change] = toolchains;
    let sides = [contestant("base", "cache-a", base), contestant("change", "cache-b", change)];
    build(args, &profiler, &workspace, &sides, &folder)?;

    let report = match &profiler {
        Profiler::SelfProfile { .. } => {
            let load = |side: &Contestant| {
                Side::load(&side.runs, find_local, By::Label, &Filter::new()).map(|side| side.runs)
            };
            Report::Rows(
                ComparisonReport::of(&load(&sides[0])?, &load(&sides[1])?, By::Label)?.into(),
            )
        }
        Profiler::Counters => {
            let load = |side: &Contestant| -> Result<Vec<_>> {
                side.runs.iter().map(|run| counters::read_units(&units(run)?)).collect()
            };
            Report::Counters(CounterComparison::of(&load(&sides[0])?, &load(&sides[1])?))
        }
        Profiler::External(external) => {
            Report::Rows(compare_functions(external, &sides, &folder)?.into())
        }
    };
    let write = |out: &mut dyn Write, format| {
        if matches!(format, DiffFormat::Table | DiffFormat::Markdown) {
            let bullet = if format == DiffFormat::Markdown { "- " } else { "" };
            sides.iter().try_for_each(|side| {
                writeln!(
                    out,
                    "{bullet}{:<7} {}",
                    format!("{}:", side.name),
                    printable(&side.toolchain.version)
                )
            })?;
            writeln!(out)?;
        }
        match &report {
            Report::Rows(rows) => rows.write(out, format, row_limit(args.top)),
            Report::Counters(counters) => counters.write(out, format, row_limit(args.top)),
        }
    };
    Output::to(folder.join("comparison.txt"))
        .write(NO_INPUTS, |out| write(out, DiffFormat::Table))?;
    Output::to(folder.join("comparison.json"))
        .write(NO_INPUTS, |out| write(out, DiffFormat::Json))?;
    Output::default().write(NO_INPUTS, |out| write(out, args.format))?;
    text::note(format!("the raw output and the comparison are in `{}`", folder.display()));
    Ok(Outcome::Done)
}

fn run_folder(folder: &Path, side: &str, run: u32) -> PathBuf {
    folder.join(side).join(format!("run-{run}"))
}

fn build(
    args: &Args,
    profiler: &Profiler,
    workspace: &Workspace,
    sides: &[Contestant; 2],
    folder: &Path,
) -> Result<()> {
    let build = |side: &Contestant, folder: &Path, profiler: Option<&Profiler>, step: &str| {
        text::note(format!("{}: {step}", side.name));
        let incremental = args.scenario == Scenario::IncrUnchanged;
        let recording = Recording {
            folder,
            profiler,
            with_deps: false,
            packs: false,
            extent: if incremental { Extent::Incremental } else { Extent::Full },
            rustc: Some(&side.toolchain.rustc),
            cache: side.cache,
        };
        let Recorded { exit: status, has_profiles, log, .. } = recording.run(workspace)?;
        crate::report::build::tell_of_signals(&log.units);
        ensure!(
            status.success(),
            "the build failed or was interrupted under {} ({status})",
            side.toolchain.version
        );
        ensure!(
            has_profiles || profiler.is_none(),
            "cargo compiled none of the workspace's crates; check its arguments"
        );
        Ok(())
    };
    // A trace that cannot start should say so before the first build, which has none.
    drop(profiler.start_logger(&workspace.home)?);
    // This builds the dependencies, so that they disturb no run, and fills the incremental cache.
    // That is valid only for the same flags, so the self-profiler has to be on for it.
    let warm_up =
        Some(profiler).filter(|profiler| matches!(profiler, Profiler::SelfProfile { .. }));
    sides
        .iter()
        .try_for_each(|side| build(side, tempfile::tempdir()?.path(), warm_up, "preparing"))?;
    // Only now that both sides are known to build does the last comparison go.
    for side in sides {
        let earlier_runs = (1..).map(|run| run_folder(folder, side.name, run));
        earlier_runs.take_while(|run| run.exists()).try_for_each(|run| remove_recording(&run))?;
    }
    for stale in [FLAME_GRAPH, "comparison.txt", "comparison.json"] {
        let _ = std::fs::remove_file(folder.join(stale));
    }
    for run in 0..args.runs as usize {
        sides.iter().try_for_each(|side| {
            build(
                side,
                &side.runs[run],
                Some(profiler),
                &format!("run {} of {}", run + 1, args.runs),
            )
        })?;
    }
    Ok(())
}

fn compare_functions(
    external: &External,
    [base, change]: &[Contestant; 2],
    folder: &Path,
) -> Result<ComparisonReport> {
    let runs_of = |side: &Contestant, samples: &mut Samples| -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        for folder in &side.runs {
            let mut run = Run::new();
            for (function, cost) in external.read(folder, samples)? {
                run.add(function, cost, 0);
            }
            runs.push(run);
        }
        Ok(runs)
    };
    let (mut before, mut after) = (Samples::default(), Samples::default());
    let rows = Diff::between(&runs_of(base, &mut before)?, &runs_of(change, &mut after)?);
    if after.stacks.total() > 0 {
        let title = format!("{} against {}", change.toolchain.version, base.toolchain.version);
        Output::to(folder.join(FLAME_GRAPH)).write(NO_INPUTS, |out| {
            flame::write_svg(out, after.stacks, Some(&before.stacks), &title, "samples")
        })?;
    }
    Ok(ComparisonReport {
        counter: external.counter(),
        key_heading: "Function".to_owned(),
        rows,
        crates: None,
        artifact_sizes: Vec::new(),
    })
}
