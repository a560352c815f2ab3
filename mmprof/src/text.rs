//! Formats figures and names as text that is safe to print.

pub use analyzeme::export::{printable, shortened};

use analyzeme::CounterInfo;

pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn bytes(count: u64) -> String {
    indicatif::HumanBytes(count).to_string()
}

pub fn cpu_use(wall_time: u64, cores: u32, idle_time: u64) -> String {
    let available = wall_time.max(1) as f64 * f64::from(cores.max(1));
    let percent = 100.0 * (1.0 - idle_time as f64 / available);
    format!("CPU use: {percent:.0}% of {}.", plural(cores as usize, "core"))
}

/// Formats a value for a column. A unit other than time or bytes belongs in the heading.
pub fn amount(counter: &CounterInfo, value: u64) -> String {
    match counter.base_unit() {
        _ if counter.is_time() => counter.format(value),
        "bytes" => bytes(value),
        _ => value.to_string(),
    }
}

/// Returns the name of what `counter` measures, such as `time` or `instructions`.
pub fn quantity(counter: &CounterInfo) -> &str {
    if counter.is_time() { "time" } else { counter.base_unit() }
}

/// Formats each value's share to a tenth of a percent. The largest remainders round up, so the
/// shares add up to exactly 100.
pub fn shares(values: &[u64]) -> Vec<String> {
    let total: u128 = values.iter().map(|&value| u128::from(value)).sum();
    let scaled = |index: usize| u128::from(values[index]) * 1000;
    let mut tenths: Vec<u128> =
        (0..values.len()).map(|index| scaled(index).checked_div(total).unwrap_or(0)).collect();
    if total > 0 {
        let mut by_remainder = Vec::from_iter(0..values.len());
        by_remainder.sort_by_key(|&index| std::cmp::Reverse(scaled(index) % total));
        let missing = 1000 - tenths.iter().sum::<u128>();
        by_remainder.into_iter().take(missing as usize).for_each(|index| tenths[index] += 1);
    }
    tenths.into_iter().map(|tenths| format!("{}.{}%", tenths / 10, tenths % 10)).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn shares_add_up() {
        assert_eq!(super::shares(&[1, 1, 1]), ["33.4%", "33.3%", "33.3%"]);
        assert_eq!(super::shares(&[0, u64::MAX, u64::MAX]), ["0.0%", "50.0%", "50.0%"]);
        assert_eq!(super::shares(&[0]), ["0.0%"]);
    }
}
