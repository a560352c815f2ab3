//! The values on one line.

use super::Fault;
use super::ledger::{Named, Pid};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Column {
    Time,
    Cpu,
    /// The process that the line is about. At a switch, that is the outgoing one.
    Process,
    OtherProcess,
    Parent,
    Counter(usize),
    Unused,
}

/// An iterator over a line's fields, without their padding.
pub(super) struct Fields<'a>(Option<&'a [u8]>);

/// What a line about processes says. The columns that its event lacks stay empty.
#[derive(Default)]
pub(super) struct Row<'a> {
    pub(super) time: u64,
    pub(super) cpu: u64,
    pub(super) process: Named<'a>,
    pub(super) parent: Pid,
}

impl<'a> Iterator for Fields<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let rest = self.0?;
        let end = memchr::memchr(b',', rest).unwrap_or(rest.len());
        self.0 = rest.get(end + 1..);
        Some(rest[..end].trim_ascii())
    }
}

impl<'a> Fields<'a> {
    pub(super) fn new(line: &'a [u8]) -> Self {
        Self(Some(line))
    }

    pub(super) fn row(mut self, columns: &[Column]) -> Result<Row<'a>, Fault> {
        let mut row = Row::default();
        for column in columns {
            match column {
                Column::Time => row.time = number(self.field()?)?,
                Column::Cpu => row.cpu = number(self.field()?)?,
                Column::Parent => row.parent = pid(self.field()?)?,
                Column::Process => row.process = self.process()?,
                Column::OtherProcess => drop(self.process()?),
                Column::Counter(_) | Column::Unused => drop(self.field()?),
            }
        }
        Ok(row)
    }

    fn field(&mut self) -> Result<&'a [u8], Fault> {
        self.next().ok_or(Fault::ShortLine)
    }

    /// Reads a process. Its name may hold commas and parentheses, so the field extends to the pid.
    fn process(&mut self) -> Result<Named<'a>, Fault> {
        const LONGEST_NAME: usize = 1024;
        let rest = self.0.ok_or(Fault::ShortLine)?;
        let ends = memchr::memchr_iter(b',', rest).chain([rest.len()]);
        for end in ends.take_while(|&end| end < LONGEST_NAME) {
            let field = rest[..end].trim_ascii();
            if let Some(named) = named(field) {
                self.0 = rest.get(end + 1..);
                return Ok(named);
            }
        }
        Err(Fault::NotAProcess(shown(self.field()?)))
    }
}

fn named(field: &[u8]) -> Option<Named<'_>> {
    let field = field.strip_suffix(b")")?;
    let open = field.iter().rposition(|&byte| byte == b'(')?;
    let pid = pid(field[open + 1..].trim_ascii()).ok()?;
    Some(Named { name: field[..open].trim_ascii_end(), pid })
}

/// Parses a pid. xperf writes -1 for an unknown process.
fn pid(field: &[u8]) -> Result<Pid, Fault> {
    if field == b"-1" {
        return Ok(Pid(-1));
    }
    i64::try_from(number(field)?).map(Pid).map_err(|_| Fault::NotANumber(shown(field)))
}

pub(super) fn number(field: &[u8]) -> Result<u64, Fault> {
    let append = |value: u64, &byte: &u8| {
        value.checked_mul(10)?.checked_add(char::from(byte).to_digit(10)?.into())
    };
    let value = field.iter().try_fold(0, append).filter(|_| !field.is_empty());
    value.ok_or_else(|| Fault::NotANumber(shown(field)))
}

fn shown(field: &[u8]) -> String {
    String::from_utf8_lossy(&field[..field.len().min(80)]).into_owned()
}
