//! The size of a ring, as users write it.

pub(crate) const DEFAULT_SIZE: u64 = 16 << 20;

const UNITS: [(&str, u64); 8] = [
    ("", 1),
    ("B", 1),
    ("KiB", 1 << 10),
    ("MiB", 1 << 20),
    ("GiB", 1 << 30),
    ("kB", 1000),
    ("MB", 1_000_000),
    ("GB", 1_000_000_000),
];

/// Returns the bytes in a text such as `16MiB`.
pub(crate) fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim();
    let number = text.trim_end_matches(char::is_alphabetic);
    let (_, unit) =
        UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(&text[number.len()..]))?;
    let number: f64 = number.trim_end().parse().ok().filter(|&it| it >= 0.0)?;
    Some((number * *unit as f64) as u64)
}
