//! The flags that select events.

use analyzeme::Filter;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct FilterArgs {
    /// Only this thread id (repeatable)
    #[arg(long, value_name = "ID")]
    thread: Vec<u32>,
    /// Only this kind of event, such as Query, or this `tracing` target (repeatable)
    #[arg(long)]
    kind: Vec<String>,
    /// Only this label, such as typeck (repeatable)
    #[arg(long)]
    label: Vec<String>,
    /// Only from this time on, counted from each profile's start: 2h, 5m, 1.5s, 20ms, 7us, or counter units
    #[arg(long, value_name = "TIME", value_parser = parse_amount)]
    from: Option<u64>,
    /// Only before this time
    #[arg(long, value_name = "TIME", value_parser = parse_amount)]
    to: Option<u64>,
}

impl FilterArgs {
    pub fn is_empty(&self) -> bool {
        self.thread.is_empty()
            && self.kind.is_empty()
            && self.label.is_empty()
            && self.from.or(self.to).is_none()
    }

    pub fn filter(&self) -> Filter {
        let filter =
            self.thread.iter().fold(Filter::new(), |filter, &thread| filter.thread(thread));
        let filter =
            self.label.iter().fold(self.kind.iter().fold(filter, Filter::kind), Filter::label);
        match self.from.or(self.to) {
            Some(_) => filter.time(self.from.unwrap_or(0)..self.to.unwrap_or(u64::MAX)),
            None => filter,
        }
    }
}

/// Parses a time into nanoseconds, or a bare number as counter units.
pub fn parse_amount(text: &str) -> Result<u64, String> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let scale = match &text[number.len()..] {
        "" | "ns" => Some(1.0),
        "us" | "µs" | "μs" => Some(1e3),
        "ms" => Some(1e6),
        "s" => Some(1e9),
        "m" | "min" => Some(60e9),
        "h" => Some(3600e9),
        _ => None,
    };
    let number = number.trim().parse::<f64>().ok().filter(|&number| number >= 0.0);
    let amount = number.zip(scale).map(|(number, scale)| (number * scale).round() as u64);
    amount.ok_or_else(|| {
        "expected a number and one of ns, us, ms, s, m or h, such as 1.5ms".to_owned()
    })
}
