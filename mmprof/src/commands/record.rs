use crate::input::find_local;
use crate::messages;
use crate::outcome::Outcome;
use crate::output::{NO_INPUTS, Output};
use crate::profiler_args::{ProfilerArgs, Purpose};
use crate::render::build;
use crate::render::build::{ReportFormat, report_signals};
use crate::render::counters::write_build;
use crate::render::summary::functions_table;
use crate::text::shell_word;
use analyzeme::Row;
use anyhow::{Result, bail, ensure};
use mmprof_core::Status;
use mmprof_core::profilers::{External, FIRST_MINOR_WITH_PROFILE, Profiler, Samples, counters};
use mmprof_core::record::{Extent, Recorded, Recording, Workspace, backdate, mark_outdated, units};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const ROWS: usize = 15;

/// Profile a cargo build, on any toolchain, and report what was slow
///
/// The build has a cache of its own under `target/mmprof`, so the normal one stays valid.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mmprof record
  mmprof record --rebuild
  mmprof record -o before -- check --all-targets
  mmprof record --deps -- build --release
  mmprof record --profiler counters
  mmprof record --profiler cachegrind -- check")]
pub struct Args {
    /// The directory for the profiles; an earlier recording in it is replaced [default: target/mmprof/profiles]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,

    /// Profile the dependencies too
    #[arg(long)]
    deps: bool,
    /// Let rustc reuse its incremental cache from the last recording that had this flag
    #[arg(long)]
    incremental: bool,
    /// Build only what has changed since the last recording that had this flag, and say why
    #[arg(long, conflicts_with = "incremental")]
    rebuild: bool,
    /// Build this many times, so that `diff` can tell noise from change; other commands show the last run
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..), conflicts_with_all = ["incremental", "rebuild"])]
    runs: u32,
    /// Store the profiles as .mmz, which takes far less room
    #[arg(long)]
    pack: bool,
    /// Also write the report as a page, target/mmprof/report.html, and show it in a browser
    #[arg(long)]
    open: bool,
    /// Cargo's command and arguments [default: build]
    #[arg(last = true, value_name = "CARGO ARGS")]
    cargo_args: Vec<OsString>,
    #[command(flatten)]
    profiler: ProfilerArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let workspace = Workspace::find(&args.cargo_args);
    let own_directory = match &workspace {
        Ok(workspace) => Some(workspace.own_directory.clone()),
        Err(_) => Workspace::guess_own_directory(&args.cargo_args),
    };
    let directory = args.output.clone().or(own_directory.map(|it| it.join("profiles")));
    directory.as_deref().map(mark_outdated).transpose()?;
    let (profiler, workspace) = (args.profiler.ready(Purpose::Reporting)?, workspace?);
    let directory = directory.unwrap_or_default();
    let recording = Recording {
        directory: &directory,
        profiler: Some(&profiler),
        rustc: None,
        // The other cache is invalidated before every build.
        cache: if args.rebuild { "cache-rebuild" } else { "cache" },
        with_deps: args.deps,
        packs: args.pack,
        runs: args.runs,
        notify: &messages::notify,
        extent: match (args.rebuild, args.incremental) {
            (true, _) => Extent::Changed,
            (_, true) => Extent::Incremental,
            _ => Extent::Full,
        },
    };
    let Recorded { exit, log, has_profiles, directory: recorded } = recording.run(&workspace)?;
    let Some(recorded) = recorded else {
        ensure!(
            log.status != Status::Interrupted,
            "the build was interrupted before it compiled anything"
        );
        ensure!(exit.success(), "cargo failed before it compiled anything to profile ({exit})");
        bail!(
            "cargo compiled nothing that could be profiled; for dependencies that are built already, add `--deps`"
        );
    };

    let page = workspace.own_directory.join("report.html");
    let has_self_profiles = log.units.iter().any(|unit| unit.profile.is_some());
    let reported = match &profiler {
        Profiler::Counters if has_profiles => report_counters(&recorded),
        Profiler::External(external) if has_profiles => report_functions(external, &recorded),
        _ => report(&recorded, has_self_profiles, &page, args),
    };
    let reported =
        reported.and_then(|()| if args.open { show_page(&recorded, &page) } else { Ok(()) });
    if recorded != directory {
        messages::note(format!(
            "`{}` keeps the last whole recording, marked as outdated, and this one is in `{}`",
            directory.display(),
            recorded.display()
        ));
    }
    if log.status == Status::Succeeded {
        ensure!(
            has_profiles || log.lacks_profiles() || args.rebuild,
            "cargo built only dependencies, which were timed but not profiled; add `--deps` for that"
        );
        if has_profiles && matches!(profiler, Profiler::SelfProfile { .. }) && !has_self_profiles {
            messages::note(format!(
                "the compiler left no profile, so crates were only timed; profiles need Rust 1.{FIRST_MINOR_WITH_PROFILE} or later"
            ));
        }
        return reported.map(|()| Outcome::Done);
    }
    reported.unwrap_or_else(|error| messages::warn(messages::describe(&*error)));
    report_signals(&log.units);
    let what = if log.status == Status::Interrupted { "was interrupted" } else { "failed" };
    messages::error(format!("the build {what} ({exit})"));
    Ok(Outcome::Failed)
}

fn show_page(directory: &Path, page: &Path) -> Result<()> {
    super::report::print(
        &find_local(directory)?,
        &Output::to(page),
        ReportFormat::Html,
        usize::MAX,
    )?;
    match opener::open_browser(page) {
        Ok(()) => messages::note(format!("the report is in `{}`", page.display())),
        Err(error) => messages::warn(format!(
            "cannot show `{}`: {}; set BROWSER to a program, or open it yourself",
            page.display(),
            messages::describe(&error)
        )),
    }
    Ok(())
}

fn report_counters(directory: &Path) -> Result<()> {
    let build = counters::read_units(&units(directory)?)?;
    Output::default().write(NO_INPUTS, |out| {
        write_build(out, build, ROWS)?;
        Ok(writeln!(out, "Each crate's {} is under {}", counters::FILE_NAME, directory.display())?)
    })
}

fn report_functions(external: &External, directory: &Path) -> Result<()> {
    let mut samples = Samples::default();
    let rows =
        Row::merge(external.read(directory, &mut samples, &messages::notify)?.into_iter().map(
            |(function, cost)| {
                let mut row = Row::new(function);
                row.self_time = cost;
                row
            },
        ));
    let (counter, has_stacks) = (external.counter(), samples.stacks.total() > 0);
    let flame_graph = directory.join("mmprof-flamegraph.svg");
    if has_stacks {
        Output::to(&flame_graph).write(NO_INPUTS, |out| {
            crate::flame::write_svg(out, samples.stacks, None, counter.name(), "samples")
        })?;
        backdate(&flame_graph);
    }
    Output::default().write(NO_INPUTS, |out| {
        writeln!(
            out,
            "Total: {}\n",
            counter.format(rows.iter().map(|row| row.self_time).fold(0, u64::saturating_add))
        )?;
        functions_table(&rows, ROWS, &counter).write_text(out)?;
        writeln!(out, "\nEach crate's {} is under {}", external.file_name(), directory.display())?;
        if has_stacks {
            writeln!(out, "The flame graph is {}", flame_graph.display())?;
        }
        Ok(())
    })
}

fn report(directory: &Path, has_profiles: bool, page: &Path, args: &Args) -> Result<()> {
    let report = super::report::print(
        &find_local(directory)?,
        &Output::default(),
        ReportFormat::Table,
        build::ROWS,
    )?;
    if !has_profiles {
        return Ok(());
    }
    let here = std::env::current_dir().unwrap_or_default();
    let [shown, page] = [directory, page]
        .map(|path| shell_word(&path.strip_prefix(&here).unwrap_or(path).to_string_lossy()));
    Output::default().write(NO_INPUTS, |out| {
        writeln!(out, "\nTo look further:")?;
        writeln!(out, "  mmprof summarize {shown} --by item")?;
        writeln!(out, "  mmprof report {shown} --format html -o {page}")?;
        let mut remedies = report.causes.iter().flat_map(|it| &it.remedy);
        if report.status == Status::Succeeded && remedies.any(|it| !it.changes.is_empty()) {
            let rebuild = if args.rebuild { " --rebuild" } else { "" };
            let words =
                args.cargo_args.iter().map(|it| format!(" {}", shell_word(&it.to_string_lossy())));
            let dashes = if args.cargo_args.is_empty() { "" } else { " --" };
            writeln!(out, "\nTo try the edits on a copy, and get a patch with a measured gain:")?;
            writeln!(out, "  mmprof tune{rebuild}{dashes}{}", String::from_iter(words))?;
        }
        Ok(())
    })
}
