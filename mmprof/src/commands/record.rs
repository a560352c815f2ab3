use crate::cargo::{Recorded, Recording, Workspace, units};
use crate::input::find_local;
use crate::load::summarize;
use crate::outcome::Outcome;
use crate::output::{NO_INPUTS, Output};
use crate::profilers::{External, Profiler, ProfilerArgs, Samples, counters};
use crate::report::counters::write_build;
use crate::report::summary::{crates_table, functions_table, rows_table, write_overview};
use crate::text;
use analyzeme::build::By;
use analyzeme::{Filter, Row};
use anyhow::Result;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const ROWS: usize = 5;

/// Profile a cargo build, on any toolchain, and report what was slow
///
/// The build has a cache of its own under `target/mmprof`, so the normal one stays valid.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mmprof record
  mmprof record -o before -- check --all-targets
  mmprof record --deps -- build --release
  mmprof record --profiler counters
  mmprof record --profiler cachegrind -- check")]
pub struct Args {
    /// The folder for the profiles; an earlier recording in it is replaced [default: target/mmprof/profiles]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,

    /// Profile the dependencies too
    #[arg(long)]
    deps: bool,
    /// Let rustc reuse its incremental cache from the last recording that had this flag
    #[arg(long)]
    incremental: bool,
    /// Cargo's command and arguments [default: build]
    #[arg(last = true, value_name = "CARGO ARGS")]
    cargo_args: Vec<OsString>,
    #[command(flatten)]
    profiler: ProfilerArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let profiler = args.profiler.ready()?;
    let workspace = Workspace::find(&args.cargo_args)?;
    let folder = args.output.clone().unwrap_or_else(|| workspace.home.join("profiles"));
    let recording = Recording {
        folder: &folder,
        profiler: Some(&profiler),
        rustc: None,
        cache: "cache",
        with_deps: args.deps,
        incremental: args.incremental,
    };
    let Recorded { status, has_profiles } = recording.run(&workspace)?;
    if !has_profiles {
        anyhow::ensure!(
            status.success(),
            "cargo failed before it compiled anything to profile ({status})"
        );
        anyhow::bail!(
            "cargo compiled nothing that could be profiled; if it built only dependencies, add `--deps`"
        );
    }

    let reported = match &profiler {
        Profiler::SelfProfile { .. } => report(&folder, &workspace),
        Profiler::Counters => report_counters(&folder),
        Profiler::External(external) => report_functions(external, &folder),
    };
    if status.success() {
        return reported.map(|()| Outcome::Done);
    }
    reported.unwrap_or_else(|error| text::warn(text::describe(&*error)));
    let names = match profiler {
        Profiler::SelfProfile { .. } => {
            ". rustc names its queries only at the end of a successful compilation, so those of the crate that stopped read <unknown>"
        }
        _ => "",
    };
    text::error(format!("the build failed or was interrupted ({status}){names}"));
    Ok(Outcome::Failed)
}

fn report_counters(folder: &Path) -> Result<()> {
    let build = counters::read_units(&units(folder)?)?;
    Output::default().write(NO_INPUTS, |out| {
        write_build(out, build, 3 * ROWS)?;
        Ok(writeln!(out, "Each crate's {} is under {}", counters::FILE_NAME, folder.display())?)
    })
}

fn report_functions(external: &External, folder: &Path) -> Result<()> {
    let mut samples = Samples::default();
    let rows =
        Row::merge(external.read(folder, &mut samples)?.into_iter().map(|(function, cost)| {
            let mut row = Row::new(function);
            row.self_time = cost;
            row
        }));
    let (counter, has_stacks) = (external.counter(), samples.stacks.total() > 0);
    let flame_graph = folder.join("mmprof-flamegraph.svg");
    if has_stacks {
        Output::to(&flame_graph).write(NO_INPUTS, |out| {
            crate::flame::write_svg(out, samples.stacks, None, counter.name(), "samples")
        })?;
    }
    Output::default().write(NO_INPUTS, |out| {
        writeln!(
            out,
            "Total: {}\n",
            counter.format(rows.iter().map(|row| row.self_time).fold(0, u64::saturating_add))
        )?;
        functions_table(&rows, 3 * ROWS, &counter).write_text(out)?;
        writeln!(out, "\nEach crate's {} is under {}", external.file_name(), folder.display())?;
        if has_stacks {
            writeln!(out, "The flame graph is {}", flame_graph.display())?;
        }
        Ok(())
    })
}

fn report(folder: &Path, workspace: &Workspace) -> Result<()> {
    let build = find_local(folder)?;
    let summary = summarize(&build, By::Activity, &Filter::new())?;
    let counter = &summary.counter;
    let mut items = build.summarize(By::Item, &Filter::new())?.rows();
    items.retain(|row| {
        row.key.split("::").next().is_some_and(|name| workspace.crate_names.contains(name))
    });

    let here = std::env::current_dir().unwrap_or_default();
    let shown = folder.strip_prefix(here).unwrap_or(folder).display().to_string();
    let shown = if shown.contains(' ') { format!("'{shown}'") } else { shown };
    Output::default().write(NO_INPUTS, |out| {
        write_overview(out, &summary)?;
        crates_table(&summary, ROWS).write_text(out)?;
        writeln!(out)?;
        rows_table(&summary.rows(), ROWS, By::Label, counter).write_text(out)?;
        if !items.is_empty() {
            writeln!(out)?;
            let mut table = rows_table(&items, ROWS, By::Item, counter);
            table
                .headings
                .last_mut()
                .into_iter()
                .for_each(|heading| heading.push_str(" (of your own code)"));
            table.write_text(out)?;
        }
        writeln!(out, "\nTo look further:")?;
        writeln!(out, "  mmprof summarize {shown} --by item")?;
        writeln!(out, "  mmprof export {shown} --format flamegraph --items -o build.svg")?;
        Ok(writeln!(out, "  mmprof export {shown} --format perfetto -o build.pftrace")?)
    })
}
