use super::opened::{Opened, open};
use crate::outcome::Outcome;
use crate::output::Output;
use crate::text::printable;
use analyzeme::{EventValue, Filter};
use anyhow::Result;
use clap::Parser;
use std::path::PathBuf;

/// Prints every event of a profile
#[derive(Parser)]
#[command(name = "mmview", version, arg_required_else_help = true)]
struct Args {
    /// The profile, or its name without the extension
    file_prefix: PathBuf,
    /// Only this thread id
    #[arg(short, long)]
    thread_id: Option<u32>,
}

pub fn run() -> Result<Outcome> {
    let args = Args::parse();
    let Opened { input, data } = open(&args.file_prefix)?;
    let start_of = |value| match value {
        EventValue::Interval { start, .. } | EventValue::Instant(start) => Some(start),
        EventValue::Integer(_) => None,
    };
    let earliest =
        data.events(&Filter::new()).filter_map(|event| start_of(event.value())).min().unwrap_or(0);
    let show = |time: u64| match time.saturating_sub(earliest) {
        time if data.counter().is_time() => format!("{} μs", time / 1000),
        count => printable(&data.counter().format(count)),
    };
    let filter = args.thread_id.into_iter().fold(Filter::new(), Filter::thread);
    Output::default().as_stream().write([input], |out| {
        for event in data.events(&filter) {
            let payload = match event.value() {
                EventValue::Interval { start, end } => format!("{} - {}", show(start), show(end)),
                EventValue::Instant(time) => show(time),
                EventValue::Integer(value) => value.to_string(),
            };
            writeln!(
                out,
                "{{\n    kind: {},\n    label: {},",
                printable(&event.kind()),
                printable(&event.label())
            )?;
            writeln!(
                out,
                "    additional_data: [{}],\n    payload: {payload},\n    thread_id: {},\n}}",
                printable(&event.args().join(",")),
                event.thread_id()
            )?;
        }
        Ok(())
    })?;
    Ok(Outcome::Done)
}
