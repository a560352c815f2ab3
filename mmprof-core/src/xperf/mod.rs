//! Reads the text that `xperf -i` makes of a trace, and divides its counters among the processes.
//!
//! The dump is comma-separated and padded, but is not CSV: nothing in it is escaped. The fuzz
//! target includes this directory, so it must not depend on the rest of the crate.

mod error;
mod fields;
mod header;
pub mod ledger;
mod lines;

pub use error::DumpError;
pub use ledger::{Pid, Process};

use error::Fault;
use fields::{Column, Fields, number};
use header::Header;
use ledger::{Ledger, Switch};
use lines::Lines;
use std::io::Read;

pub struct Dump {
    pub counter_names: Vec<String>,
    /// The processes, each after its parent.
    pub processes: Vec<Process>,
}

impl Dump {
    /// Reads a dump, keeping only one line and each process's totals in memory.
    pub fn read(input: impl Read) -> Result<Self, DumpError> {
        let mut lines = Lines::new(input);
        Self::from_lines(&mut lines).map_err(|fault| DumpError { line: lines.number(), fault })
    }

    fn from_lines(lines: &mut Lines<impl Read>) -> Result<Self, Fault> {
        let header = Header::read(lines)?;
        let mut events = Events {
            ledger: Ledger::new(header.counter_names.len()),
            counts: vec![0; header.counter_names.len()],
            counts_time: None,
            has_counts: false,
            last_width: None,
            header,
        };
        loop {
            match lines.next() {
                Ok(Some(line)) => events.take(line)?,
                Ok(None) => break,
                Err(Fault::NoLineEnd) => events.take_unended(lines.unended())?,
                Err(fault) => return Err(fault),
            }
        }
        if events.counts_time.is_some() {
            return Err(Fault::Truncated("between a `Pmc` line and its `CSwitch`"));
        }
        if !events.has_counts {
            return Err(Fault::NoCounts);
        }
        Ok(Self { counter_names: events.header.counter_names, processes: events.ledger.processes })
    }
}

struct Events {
    header: Header,
    ledger: Ledger,
    /// The values of the last `Pmc` line, and its time while it waits for its switch.
    counts: Vec<u64>,
    counts_time: Option<u64>,
    has_counts: bool,
    /// The width of the last field of the last switch.
    last_width: Option<usize>,
}

impl Events {
    fn take(&mut self, line: &[u8]) -> Result<(), Fault> {
        let mut fields = Fields::new(line);
        match fields.next().unwrap_or_default() {
            b"Pmc" => self.take_counts(fields),
            b"CSwitch" => {
                self.last_width = width_of_last_field(line);
                self.take_switch(fields)
            }
            b"P-Start" => {
                let row = fields.row(&self.header.process_start)?;
                self.ledger.start(row.process, row.parent);
                Ok(())
            }
            b"P-End" => {
                self.ledger.end(fields.row(&self.header.process_end)?.process);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Handles a last line without a newline, which an editor may have dropped. xperf pads each
    /// column to a fixed width, so the width of a switch shows whether anything else is missing.
    fn take_unended(&mut self, line: &[u8]) -> Result<(), Fault> {
        let mut fields = Fields::new(line);
        let is_whole = fields.next() == Some(b"CSwitch")
            && fields.count() == self.header.all_switch_columns
            && width_of_last_field(line) == self.last_width;
        if is_whole { self.take(line) } else { Err(Fault::NoLineEnd) }
    }

    fn take_counts(&mut self, mut fields: Fields<'_>) -> Result<(), Fault> {
        if self.counts_time.is_some() {
            return Err(Fault::StrayCounts);
        }
        for &column in &self.header.counts {
            let field = fields.next().ok_or(Fault::ShortLine)?;
            match column {
                Column::Time => self.counts_time = Some(number(field)?),
                Column::Counter(position) => self.counts[position] = number(field)?,
                _ => {}
            }
        }
        // A value that the header does not name would shift the meaning of the others.
        if fields.any(|field| !field.is_empty()) {
            return Err(Fault::UnnamedCounter);
        }
        self.has_counts = true;
        Ok(())
    }

    fn take_switch(&mut self, fields: Fields<'_>) -> Result<(), Fault> {
        let row = fields.row(&self.header.switch)?;
        let counts = match self.counts_time.take() {
            Some(time) if time == row.time => self.counts.as_slice(),
            Some(_) => return Err(Fault::StrayCounts),
            None => &[],
        };
        self.ledger.switch(Switch { cpu: row.cpu, micros: row.time, outgoing: row.process, counts })
    }
}

fn width_of_last_field(line: &[u8]) -> Option<usize> {
    line.iter().rev().position(|&byte| byte == b',')
}
