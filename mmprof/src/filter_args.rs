//! The flags that select events.

use crate::text::SECOND;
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
    let scale: Option<u64> = match &text[number.len()..] {
        "" | "ns" => Some(1),
        "us" | "µs" | "μs" => Some(1000),
        "ms" => Some(1_000_000),
        "s" => Some(SECOND),
        "m" | "min" => Some(60 * SECOND),
        "h" => Some(3600 * SECOND),
        _ => None,
    };
    // After 104 days, a float no longer holds every nanosecond, so the whole part is kept apart.
    let number = number.trim();
    let (whole, fraction) = number.split_at(number.find('.').unwrap_or(number.len()));
    let is_plain = !number.contains(char::is_alphabetic);
    let (whole, rest) = match whole.parse::<u64>() {
        Ok(whole) if is_plain => (whole, format!("0{fraction}").parse::<f64>()),
        _ => (0, number.parse()),
    };
    let amount = rest.ok().filter(|&rest| rest >= 0.0).zip(scale).map(|(rest, scale)| {
        whole.saturating_mul(scale).saturating_add((rest * scale as f64).round() as u64)
    });
    amount.ok_or_else(|| {
        "expected a number and one of ns, us, ms, s, m or h, such as 1.5ms".to_owned()
    })
}
