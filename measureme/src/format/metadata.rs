//! The JSON object that describes a recording. It is written by hand to keep serde out of rustc.

use std::fmt::{self, Display, Write};

/// A multiple of a counter's base unit, such as a millisecond.
#[derive(Clone, Copy, Debug)]
pub struct Unit<'a> {
    pub name: &'a str,
    pub size: u64,
}

pub const WALL_TIME_NAME: &str = "wall-time";

pub const TIME_UNITS: &[Unit<'static>] = &[
    Unit { name: "ns", size: 1 },
    Unit { name: "μs", size: 1_000 },
    Unit { name: "ms", size: 1_000_000 },
    Unit { name: "s", size: 1_000_000_000 },
];

/// Displays as the JSON text.
#[derive(Clone, Copy, Debug)]
pub struct MetadataJson<'a> {
    pub start_time_nanos: u128,
    pub process_id: u32,
    pub cmd: &'a str,
    pub counter_name: &'a str,
    pub units: &'a [Unit<'a>],
}

impl Display for MetadataJson<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            r#"{{"start_time":{},"process_id":{},"cmd":{},"counter":{{"name":{},"units":["#,
            self.start_time_nanos,
            self.process_id,
            Quoted(self.cmd),
            Quoted(self.counter_name),
        )?;
        for (position, unit) in self.units.iter().enumerate() {
            let comma = if position == 0 { "" } else { "," };
            write!(f, "{comma}[{},{}]", Quoted(unit.name), unit.size)?;
        }
        // Tells a reader that a missing close mark means an unfinished recording.
        f.write_str(r#"]},"close_mark":true}"#)
    }
}

struct Quoted<'a>(&'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for character in self.0.chars() {
            match character {
                '"' | '\\' => write!(f, "\\{character}")?,
                ..' ' => write!(f, "\\u{:04x}", u32::from(character))?,
                _ => f.write_char(character)?,
            }
        }
        f.write_char('"')
    }
}
