use crate::filter_args::FilterArgs;
use crate::messages;
use crate::outcome::Outcome;
use crate::output::Output;
use crate::store_args::StoreArgs;
use crate::table::{csv_text, write_csv};
use crate::text::{printable, seconds};
use analyzeme::{CounterInfo, EventRef, EventValue, Lasting};
use anyhow::Result;
use std::borrow::Cow;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

/// Print one event a line, in the order of the file, or the slowest ones
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mmprof events app-0001234 --label typeck
  mmprof events server-0001234 --label request --slowest 5
  mmprof events app-0001234 --thread 3 --from 1s --to 1.2s --format jsonl")]
pub struct Args {
    /// The profile, or an archived key that holds one
    input: PathBuf,
    /// List only the N longest intervals and async spans, each with the flags that select its time
    #[arg(long, value_name = "N")]
    slowest: Option<NonZeroUsize>,
    /// The form of the output
    #[arg(long, value_enum, default_value = "text")]
    format: LineFormat,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    store: StoreArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LineFormat {
    #[value(alias = "table")]
    Text,
    /// JSON Lines
    #[value(alias = "json")]
    Jsonl,
    Csv,
}

#[derive(serde::Serialize)]
struct Line<'a> {
    index: usize,
    thread: u32,
    #[serde(rename = "type")]
    sort: &'static str,
    kind: Cow<'a, str>,
    label: Cow<'a, str>,
    args: Vec<Cow<'a, str>>,
    start: Option<u64>,
    end: Option<u64>,
    value: Option<u64>,
    unit: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    never_ended: bool,
    #[serde(skip)]
    shows_flags: bool,
}

impl<'a> Line<'a> {
    fn new(event: EventRef<'a>, counter: &'a CounterInfo) -> Self {
        let (sort, start, end, value) = match event.value() {
            EventValue::Interval { start, end } => ("interval", Some(start), Some(end), None),
            EventValue::Instant(time) => ("instant", Some(time), None, None),
            EventValue::Integer(value) => ("integer", None, None, Some(value)),
        };
        let analyzeme::Event {
            event_kind: kind,
            label,
            additional_data: args,
            thread_id: thread,
            ..
        } = event.to_event();
        Self {
            index: event.index(),
            thread,
            sort,
            kind,
            label,
            args,
            start,
            end,
            value,
            unit: start.map(|_| counter.base_unit()),
            never_ended: event.never_ended(),
            shows_flags: false,
        }
    }

    fn of_slowest(lasting: Lasting<'a>, counter: &'a CounterInfo) -> Self {
        Self {
            sort: if lasting.is_span { "span" } else { "interval" },
            start: Some(lasting.start),
            end: Some(lasting.end),
            value: None,
            unit: Some(counter.base_unit()),
            never_ended: lasting.never_ended,
            shows_flags: true,
            ..Self::new(lasting.event, counter)
        }
    }

    /// Returns the flags that narrow another command to this event's time.
    fn flags(&self, counter: &CounterInfo) -> Option<String> {
        let (start, end) = self.start.zip(self.end).filter(|_| self.shows_flags)?;
        let time = |it: u64| if counter.is_time() { seconds(it) } else { it.to_string() };
        // A span moves between threads.
        let thread =
            if self.sort == "span" { String::new() } else { format!(" --thread {}", self.thread) };
        Some(format!("  --from {} --to {}{thread}", time(start), time(end.max(start + 1))))
    }

    fn write_text(&self, out: &mut dyn Write, counter: &CounterInfo) -> Result<()> {
        let start =
            self.start.map(|start| format!("{start} {}", counter.base_unit())).unwrap_or_default();
        let length = match (self.start.zip(self.end), self.value) {
            (Some((start, end)), _) => counter.format(end.saturating_sub(start)),
            (None, Some(value)) => format!("= {value}"),
            (None, None) => "instant".to_owned(),
        };
        let args = if self.args.is_empty() { String::new() } else { format!(" {:?}", self.args) };
        let mark = if self.never_ended { " (never ended)" } else { "" };
        let kind = if self.sort == "span" { "async span" } else { &self.kind };
        let line = format!(
            "{start:>15} {length:>10}  thread {:<3} {kind} {}{args}{mark}{}",
            self.thread,
            self.label,
            self.flags(counter).unwrap_or_default()
        );
        Ok(writeln!(out, "{}", printable(&line))?)
    }

    fn record(&self) -> Vec<String> {
        let mut cells = vec![self.index.to_string(), self.thread.to_string(), self.sort.to_owned()];
        cells.extend([
            csv_text(&self.kind),
            csv_text(&self.label),
            csv_text(&serde_json::json!(self.args).to_string()),
        ]);
        cells.extend(
            [self.start, self.end, self.value]
                .map(|number| number.map(|number| number.to_string()).unwrap_or_default()),
        );
        cells.push(csv_text(self.unit.unwrap_or_default()));
        cells
    }
}

pub fn run(args: &Args) -> Result<Outcome> {
    let input = args.store.find_one(&args.input)?;
    let (data, filter) = (input.open()?, args.filter.filter());
    messages::report_findings(&input, &data.findings_in(&filter));
    let mut lines: Box<dyn Iterator<Item = Line<'_>>> = match args.slowest {
        Some(count) => {
            let slowest = data.slowest(&filter, count.get());
            if slowest.is_empty() {
                messages::note("no interval or span matches; labels and kinds must match exactly");
            }
            Box::new(slowest.into_iter().map(|it| Line::of_slowest(it, data.counter())))
        }
        None => Box::new(data.events(&filter).map(|event| Line::new(event, data.counter()))),
    };
    args.output.as_stream().write([&input], |out| match args.format {
        LineFormat::Text => lines.try_for_each(|line| line.write_text(out, data.counter())),
        LineFormat::Jsonl => {
            lines.try_for_each(|line| Ok(writeln!(out, "{}", serde_json::to_string(&line)?)?))
        }
        LineFormat::Csv => {
            let headings = [
                "index", "thread", "type", "kind", "label", "args", "start", "end", "value", "unit",
            ];
            write_csv(out, &headings, lines.map(|line| line.record()))
        }
    })?;
    Ok(Outcome::Done)
}
