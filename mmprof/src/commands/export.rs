use crate::filter_args::{FilterArgs, parse_amount};
use crate::input::keep_going;
use crate::outcome::Outcome;
use crate::output::Output;
use crate::store_args::StoreArgs;
use crate::text::duration;
use crate::{flame, messages, text};
use analyzeme::export::{
    FoldedStacks, Frames, LongestIntervals, TraceFormat, TraceOptions, TraceWriter,
};
use analyzeme::{CounterInfo, ProfilingData};
use anyhow::{Result, bail};
use clap::error::ErrorKind;
use mmprof_core::archive::Contents;
use mmprof_core::{Build, Input};
use std::path::PathBuf;
use std::time::SystemTime;

/// Write a timeline, a flame graph or tables of one profile or a whole build
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mmprof export profiles/ --format perfetto -o build.pftrace    open it in ui.perfetto.dev
  mmprof export profiles/ --format chrome --max-events 500000 -o build.json
  mmprof export profiles/ --format flamegraph --items -o build.svg
  mmprof export after/ --base before/ --format flamegraph -o change.svg
  mmprof export 3f2a1c9 8be4d07 --format parquet -o tables/")]
pub struct Args {
    /// Profiles, directories of them or archived keys
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The form of the output
    #[arg(long, value_enum)]
    format: ExportFormat,
    #[command(flatten)]
    output: Output,
    /// Leave out instants, and intervals shorter than this, such as 50us
    #[arg(long, value_name = "TIME", value_parser = parse_amount, help_heading = "Timelines")]
    min_duration: Option<u64>,
    /// Keep only N events: the longest intervals, and then instants and samples
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), help_heading = "Timelines")]
    max_events: Option<u32>,
    /// Let threads that never run at once share a row
    #[arg(long, help_heading = "Timelines")]
    collapse_threads: bool,
    /// Also show rustc's cache hits, of which there may be millions
    #[arg(long, help_heading = "Timelines")]
    cache_hits: bool,
    /// Add to each frame the item that it is about; needs query keys
    #[arg(long, help_heading = "Stacks")]
    items: bool,
    /// Colour by the change from this input
    #[arg(long, value_name = "INPUT", help_heading = "Stacks")]
    base: Option<PathBuf>,
    /// Also write the table `events`, with a row for each interval
    #[arg(long, help_heading = "Tables")]
    events: bool,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    store: StoreArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum ExportFormat {
    /// Chrome's trace JSON
    Chrome,
    /// Perfetto's protobuf, many times smaller
    Perfetto,
    /// Folded stacks, for flame graph tools
    Folded,
    /// An SVG flame graph
    Flamegraph,
    /// Tables of units, labels and items, in the directory `-o DIR`
    Parquet,
}

impl Args {
    /// Returns true if the output has the arguments of every event that matches the filter.
    fn shows_whole_names(&self) -> bool {
        let is_timeline = matches!(self.format, ExportFormat::Chrome | ExportFormat::Perfetto);
        self.items || (is_timeline && self.min_duration.is_none() && self.max_events.is_none())
    }
}

pub fn run(args: &Args) -> Result<Outcome> {
    let is_timeline = matches!(args.format, ExportFormat::Chrome | ExportFormat::Perfetto);
    let refuse = |message| clap::Error::raw(ErrorKind::ArgumentConflict, message).exit();
    let is_tables = args.format == ExportFormat::Parquet;
    if args.events && !is_tables {
        refuse("--events needs --format parquet\n");
    } else if is_tables && (!args.filter.is_empty() || args.output.file().is_none()) {
        refuse("--format parquet needs -o DIR, and takes no filter\n");
    } else if (is_timeline || is_tables) && (args.items || args.base.is_some()) {
        refuse("--items and --base need --format folded or flamegraph\n");
    } else if !is_timeline
        && (args.min_duration.is_some()
            || args.max_events.is_some()
            || args.collapse_threads
            || args.cache_hits)
    {
        refuse(
            "--min-duration, --max-events, --collapse-threads and --cache-hits need --format chrome or perfetto\n",
        );
    }
    if let Some(_directory) = args.output.file().filter(|_| is_tables) {
        #[cfg(feature = "parquet")]
        return super::export_tables::run(&args.inputs, &args.store, _directory, args.events);
        #[cfg(not(feature = "parquet"))]
        bail!("this mmprof was built without Parquet; install it with `--features parquet`");
    }
    let build = args.store.find_all(&args.inputs, Contents::Profiles)?;
    if is_timeline {
        write_timeline(args, &build)?
    } else {
        write_stacks(args, &build)?
    }
    Ok(Outcome::Done)
}

struct Usable<'a> {
    input: &'a Input,
    /// The profile is kept open if it is the only one.
    data: Option<ProfilingData>,
}

/// Opens one profile at a time, so that a whole build needs the memory of its largest crate.
fn visit<'a>(
    args: &Args,
    inputs: &'a [Input],
    mut use_profile: impl FnMut(&Input, &ProfilingData) -> Result<()>,
) -> Result<Vec<Usable<'a>>> {
    let open = |input: &'a Input| {
        let (data, filter) = (input.open()?, args.filter.filter());
        let findings = match args.shows_whole_names() {
            true => data.findings_in(&filter),
            false => data.findings_in_intervals(&filter),
        };
        messages::report_findings(input, &findings);
        use_profile(input, &data)?;
        Ok(Usable { input, data: (inputs.len() == 1).then_some(data) })
    };
    keep_going(inputs.iter().map(open).collect())
}

fn write_timeline(args: &Args, build: &Build) -> Result<()> {
    let mut options = TraceOptions::default();
    options.filter = args.filter.filter();
    options.min_duration = args.min_duration.unwrap_or(0);
    options.collapse_threads = args.collapse_threads;
    options.cache_hits = args.cache_hits;
    options.longest = args.max_events.map(|limit| LongestIntervals::new(limit as usize));
    let units = build.log()?.map(|log| log.to_profile());
    if let Some(units) = &units {
        options.origin = Some(units.metadata().start_time);
        options.longest.iter_mut().for_each(|longest| longest.consider(units, &options.filter));
    }
    let usable = visit(args, build.inputs(), |input, data| {
        if !data.counter().is_time() {
            bail!(
                "`{input}` counts {}, which a timeline would show as time; use `--format flamegraph`",
                data.counter().base_unit()
            );
        }
        // A profile without metadata has no start time, so it starts with the others.
        let start =
            Some(data.metadata().start_time).filter(|&start| start != SystemTime::UNIX_EPOCH);
        options.origin = options.origin.into_iter().chain(start).min();
        options.longest.iter_mut().for_each(|longest| longest.consider(data, &options.filter));
        Ok(())
    })?;

    let (format, output) = match args.format {
        ExportFormat::Perfetto => (TraceFormat::Perfetto, args.output.for_binary()?),
        _ => (TraceFormat::Chrome, &args.output),
    };
    let counts = output.as_stream().write(build.files(), |out| {
        let mut trace = TraceWriter::new(out, format, options);
        if let Some(units) = &units {
            trace.add(units, &units.metadata().cmd)?;
        }
        for Usable { input, data } in usable {
            let data = data.map_or_else(|| input.open(), Ok)?;
            trace.add(&data, &input.crate_name(Some(data.metadata())))?;
        }
        Ok(trace.finish()?)
    })?;
    if counts.dropped > 0 {
        let shortest = duration(counts.shortest_kept);
        messages::note(format!(
            "kept {} intervals of at least {shortest}, and dropped the {} shortest",
            counts.written, counts.dropped
        ));
    }
    if counts.dropped_points > 0 {
        messages::note(format!("dropped {} instants and samples", counts.dropped_points));
    }
    if counts.folded > 0 {
        messages::note(format!(
            "folded {} into those around them, as Perfetto cannot nest slices more than 512 deep",
            text::plural(counts.folded as usize, "interval")
        ));
    }
    Ok(())
}

fn write_stacks(args: &Args, build: &Build) -> Result<()> {
    let inputs = build.profiles()?;
    let base =
        args.base.as_deref().map(|word| args.store.find(word, Contents::Profiles)).transpose()?;
    let base_inputs = base.as_ref().map(Build::profiles).transpose()?;
    // Two single profiles are compared whatever their names.
    let shares_root = inputs.len() == 1 && base_inputs.is_some_and(|base| base.len() == 1);
    let (mut counter, mut root) = (None::<CounterInfo>, None);
    let mut fold = |inputs| -> Result<FoldedStacks> {
        let mut stacks = FoldedStacks::default();
        visit(args, inputs, |input, data| {
            let expected = counter.get_or_insert_with(|| data.counter().clone()).name();
            if expected != data.counter().name() {
                bail!(
                    "`{input}` has the counter `{}`, and the others `{expected}`",
                    data.counter().name()
                );
            }
            let name = root
                .take()
                .filter(|_| shares_root)
                .unwrap_or_else(|| input.crate_name(Some(data.metadata())));
            let (root, filter) = (root.insert(name), args.filter.filter());
            if !args.items {
                stacks.add(data, root, &filter, Frames::Labels);
            } else if let Err(error) = input.add_stacks_with_items(&mut stacks, data, root, &filter)
            {
                messages::warn(messages::describe(&error));
            }
            Ok(())
        })?;
        Ok(stacks)
    };
    let mut stacks = fold(inputs)?;
    let base = base_inputs.map(fold).transpose()?;

    let counter = counter.unwrap_or_default();
    args.output.write(build.files().chain(base_inputs.into_iter().flatten()), |out| {
        if args.format == ExportFormat::Flamegraph {
            let title = format!("{} over all threads", counter.format(stacks.total()));
            return flame::write_svg(out, stacks, base.as_ref(), &title, counter.base_unit());
        }
        if let Some(base) = &base {
            stacks.compare_with(base);
        }
        Ok(stacks.write(out)?)
    })
}
