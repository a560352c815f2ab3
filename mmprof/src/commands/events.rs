use crate::filter_args::FilterArgs;
use crate::messages;
use crate::outcome::Outcome;
use crate::output::Output;
use crate::store_args::StoreArgs;
use crate::table::{csv_text, write_csv};
use crate::text::printable;
use analyzeme::{CounterInfo, EventRef, EventValue};
use anyhow::Result;
use std::borrow::Cow;
use std::io::Write;
use std::path::PathBuf;

/// Print one event a line, in the order of the file
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mmprof events app-0001234 --label typeck
  mmprof events app-0001234 --thread 3 --from 1s --to 1.2s --format jsonl")]
pub struct Args {
    /// The profile, or an archived key that holds one
    input: PathBuf,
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
        }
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
        let line = format!(
            "{start:>15} {length:>10}  thread {:<3} {} {}{args}{mark}",
            self.thread, self.kind, self.label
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
    let mut lines = data.events(&filter).map(|event| Line::new(event, data.counter()));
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
