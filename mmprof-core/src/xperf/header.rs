//! The start of a dump, which names each event's columns and says whether any events were lost.

use super::fields::{Column, Fields, number};
use super::{Fault, Lines};
use std::collections::{HashMap, HashSet};
use std::io::Read;

const PROCESS: &str = "Process Name ( PID)";
const TIME: &str = "TimeStamp";
const THREAD: &str = "ThreadID";

/// The columns of each event that we read. Each list starts after the event's name.
pub(super) struct Header {
    pub(super) counter_names: Vec<String>,
    pub(super) counts: Vec<Column>,
    pub(super) switch: Vec<Column>,
    /// The number of `CSwitch` columns, including unused ones at the end.
    pub(super) all_switch_columns: usize,
    pub(super) process_start: Vec<Column>,
    pub(super) process_end: Vec<Column>,
}

/// The column names of each event.
#[derive(Default)]
struct ColumnNames(HashMap<Vec<u8>, Vec<String>>);

impl Header {
    pub(super) fn read(lines: &mut Lines<impl Read>) -> Result<Self, Fault> {
        let names = ColumnNames::read(lines)?;
        check_nothing_is_lost(lines.next()?.ok_or(Fault::Truncated("before its first event"))?)?;

        names.find("Pmc", &[(TIME, Column::Time), (THREAD, Column::Unused)])?;
        let (mut counts, mut counter_names, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for name in names.of("Pmc")? {
            counts.push(match name.as_str() {
                TIME => Column::Time,
                THREAD | "" => Column::Unused,
                _ if !seen.insert(name) => return Err(Fault::RepeatedCounter(name.clone())),
                _ => {
                    counter_names.push(name.clone());
                    Column::Counter(counter_names.len() - 1)
                }
            });
        }
        if counter_names.is_empty() {
            return Err(Fault::NoCounters);
        }
        let switch = [
            (TIME, Column::Time),
            ("New Process Name ( PID)", Column::OtherProcess),
            ("Old Process Name ( PID)", Column::Process),
            ("CPU", Column::Cpu),
        ];
        let start = [(PROCESS, Column::Process), ("ParentPID", Column::Parent)];
        Ok(Self {
            counter_names,
            counts,
            switch: names.find("CSwitch", &switch)?,
            all_switch_columns: names.of("CSwitch")?.len(),
            process_start: names.find("P-Start", &start)?,
            process_end: names.find("P-End", &start[..1])?,
        })
    }
}

impl ColumnNames {
    fn read(lines: &mut Lines<impl Read>) -> Result<Self, Fault> {
        let starts_with = |line: &[u8], word: &[u8]| Fields::new(line).next() == Some(word);
        loop {
            match lines.next() {
                Ok(Some(line)) if starts_with(line, b"BeginHeader") => break,
                Ok(Some(_)) => {}
                Ok(None) | Err(Fault::NoLineEnd) => return Err(Fault::NotADump),
                Err(fault) => return Err(fault),
            }
        }

        let mut names = Self::default();
        loop {
            let line = lines.next()?.ok_or(Fault::Truncated("before `EndHeader`"))?;
            if starts_with(line, b"EndHeader") {
                return Ok(names);
            }
            let mut fields = Fields::new(line);
            let event = fields.next().unwrap_or_default();
            let mut columns: Vec<_> =
                fields.map(|it| String::from_utf8_lossy(it).into_owned()).collect();
            while columns.pop_if(|last| last.is_empty()).is_some() {}
            names.0.entry(event.to_vec()).or_insert(columns);
        }
    }

    fn of(&self, event: &'static str) -> Result<&[String], Fault> {
        self.0.get(event.as_bytes()).map(Vec::as_slice).ok_or(Fault::MissingEvent(event))
    }

    /// Returns the event's columns, up to the last of those that are `wanted`.
    fn find(
        &self,
        event: &'static str,
        wanted: &[(&'static str, Column)],
    ) -> Result<Vec<Column>, Fault> {
        let mut columns = Vec::new();
        for &(column, meaning) in wanted {
            let position = self.of(event)?.iter().position(|name| name == column);
            let position = position.ok_or(Fault::MissingColumn { event, column })?;
            columns.resize(columns.len().max(position + 1), Column::Unused);
            columns[position] = meaning;
        }
        Ok(columns)
    }
}

fn check_nothing_is_lost(line: &[u8]) -> Result<(), Fault> {
    let count = |label: &'static str| {
        let value = Fields::new(line).find_map(|field| field.strip_prefix(label.as_bytes()));
        let value = value.filter(|_| line.starts_with(b"OS Version:"));
        value.and_then(|value| number(value.trim_ascii()).ok()).ok_or(Fault::NoLossCount(label))
    };
    match [count("Events Lost:")?, count("Buffers lost:")?] {
        [0, 0] => Ok(()),
        [events, buffers] => Err(Fault::Lost { events, buffers }),
    }
}
