//! A profile's metadata: its process and its counter.

use measureme::format::metadata::{MetadataJson, TIME_UNITS, Unit, WALL_TIME_NAME};
use serde::{Deserialize, Serialize};
use std::time::{Duration, SystemTime};

/// The process that a profile came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Metadata {
    /// When the profiler started. In JSON it is nanoseconds since the Unix epoch.
    #[serde(with = "epoch_nanos")]
    pub start_time: SystemTime,
    /// The process id.
    pub process_id: u32,
    /// The command line, each argument followed by a space.
    pub cmd: String,
}

#[doc(hidden)]
pub mod epoch_nanos {
    use super::{Deserialize, Duration, SystemTime};

    pub(crate) fn of(time: SystemTime) -> u64 {
        let elapsed = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        elapsed.as_nanos().try_into().unwrap_or(u64::MAX)
    }

    pub fn serialize<S: serde::Serializer>(time: &SystemTime, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_u64(of(*time))
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(from: D) -> Result<SystemTime, D::Error> {
        Ok(SystemTime::UNIX_EPOCH + Duration::from_nanos(u64::deserialize(from)?))
    }
}

/// What a profile's times are measured in. The default is wall time.
///
/// ```
/// let counter = analyzeme::CounterInfo::default();
/// assert_eq!(counter.name(), "wall-time");
/// assert_eq!(counter.format(1_500_000), "1.50ms");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CounterInfo {
    name: String,
    /// The name and size of each unit, as stored in the file.
    #[serde(default)]
    units: Vec<(String, u64)>,
}

impl CounterInfo {
    /// Describes a counter of nanoseconds that are not wall time.
    #[doc(hidden)]
    pub fn timing(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// Describes a counter called `name` that counts `unit`, such as samples.
    pub fn counting(name: &str, unit: &str) -> Self {
        Self { name: name.to_owned(), units: vec![(unit.to_owned(), 1)] }
    }

    /// Returns the counter's name, such as `wall-time` or `instructions:u`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns the unit of the counter's values, such as `ns` or `instructions`.
    pub fn base_unit(&self) -> &str {
        let fallback = if self.is_wall_time() { "ns" } else { &self.name };
        self.units().find(|unit| unit.size == 1).map_or(fallback, |unit| unit.name)
    }

    /// Returns true if values are nanoseconds.
    pub fn is_time(&self) -> bool {
        self.base_unit() == "ns"
    }

    /// Returns true for wall time, which all threads share. Every other counter is per thread.
    pub fn is_wall_time(&self) -> bool {
        self.name == WALL_TIME_NAME
    }

    /// Formats `value` with its unit, as in `1.50ms` or `1500000 instructions`.
    pub fn format(&self, value: u64) -> String {
        match value {
            _ if !self.is_time() => format!("{value} {}", self.base_unit()),
            ..1000 => format!("{value}ns"),
            _ => format!("{:.2?}", Duration::from_nanos(value)),
        }
    }

    pub(crate) fn units(&self) -> impl Iterator<Item = Unit<'_>> {
        self.units.iter().map(|(name, size)| Unit { name, size: *size })
    }
}

impl Default for CounterInfo {
    fn default() -> Self {
        let units = TIME_UNITS.iter().map(|unit| (unit.name.to_owned(), unit.size)).collect();
        Self { name: WALL_TIME_NAME.to_owned(), units }
    }
}

/// The whole metadata object.
pub(crate) struct Description {
    pub(crate) metadata: Metadata,
    pub(crate) counter: CounterInfo,
    pub(crate) expects_close_mark: bool,
    /// The exact stored start time. On Windows, `SystemTime` has a resolution of only 100 ns.
    pub(crate) start_nanos: u64,
}

impl Description {
    pub(crate) fn to_json(&self) -> String {
        let json = MetadataJson {
            start_time_nanos: u128::from(self.start_nanos),
            process_id: self.metadata.process_id,
            cmd: &self.metadata.cmd,
            counter_name: self.counter.name(),
            units: &self.counter.units().collect::<Vec<_>>(),
        };
        json.to_string()
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        // serde would also take an array for a struct.
        let object = Some(text).filter(|text| text.trim_start().starts_with('{'))?;
        serde_json::from_str::<Stored>(&with_json_escapes(object)).ok().map(Self::from)
    }
}

impl Default for Description {
    fn default() -> Self {
        Stored::default().into()
    }
}

/// The fields of the metadata's JSON.
#[derive(Default, Deserialize)]
struct Stored {
    start_time: u64,
    process_id: u32,
    cmd: String,
    #[serde(default)]
    counter: CounterInfo,
    #[serde(default)]
    close_mark: bool,
}

impl From<Stored> for Description {
    fn from(
        Stored { start_time: start_nanos, process_id, cmd, counter, close_mark }: Stored,
    ) -> Self {
        let start_time = SystemTime::UNIX_EPOCH + Duration::from_nanos(start_nanos);
        let metadata = Metadata { start_time, process_id, cmd };
        Self { metadata, counter, expects_close_mark: close_mark, start_nanos }
    }
}

/// Converts Rust escapes such as `\'` and `\u{e9}`, which rustc puts in `cmd`, to JSON escapes.
fn with_json_escapes(text: &str) -> String {
    let mut json = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, escape)) = rest.split_once('\\') {
        json.push_str(before);
        rest = escape;
        if let Some(character) = take_rust_escape(&mut rest) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                json.push_str(&format!("\\u{unit:04x}"));
            }
        } else {
            // The escaped character may itself be a backslash.
            let mut characters = escape.chars();
            json.push('\\');
            json.extend(characters.next());
            rest = characters.as_str();
        }
    }
    json + rest
}

/// Removes a Rust-only escape from the start of `text`, which follows a backslash, and decodes it.
fn take_rust_escape(text: &mut &str) -> Option<char> {
    if let Some(after) = text.strip_prefix('\'') {
        *text = after;
        return Some('\'');
    }
    let digits = text.strip_prefix("u{")?;
    let len = digits.bytes().take(7).position(|byte| byte == b'}')?;
    let character = char::from_u32(u32::from_str_radix(&digits[..len], 16).ok()?)?;
    *text = &digits[len + 1..];
    Some(character)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rust_escape_is_read() {
        let cmd = "café it's \"x\" \\u{41} \\' \t\r\n\u{1b}\0 🦀 ";
        let text =
            format!(r#"{{"start_time": 5, "process_id": 7, "cmd": "{}"}}"#, cmd.escape_default());
        let description = Description::parse(&text).unwrap();
        assert_eq!(description.metadata.cmd, cmd);
        assert_eq!(description.start_nanos, 5);
        assert!(description.counter.is_wall_time());
    }

    #[test]
    fn an_array_is_not_metadata() {
        assert!(Description::parse(r#"[5, 7, "x "]"#).is_none());
    }

    #[test]
    fn instructions_are_not_time() {
        let json = r#"{"name": "instructions:u", "units": [["instructions", 1]]}"#;
        let counter: CounterInfo = serde_json::from_str(json).unwrap();
        assert_eq!(counter.format(3_000_000), "3000000 instructions");
    }
}
