//! Writes one Parquet file, a row at a time, in the memory of one row group.

use anyhow::{Result, bail};
use mmprof_core::os::{ClosedDraft, Draft};
use parquet::basic::{Compression, ZstdLevel};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use std::fs::File;
use std::path::Path;

/// A row group ends when its values take about this much memory.
const GROUP_BYTES: usize = 32 << 20;

#[derive(Clone, Copy)]
pub enum Type {
    Text,
    Integer,
    Boolean,
    /// Microseconds since the epoch, which is the finest unit that Spark reads.
    Timestamp,
}

/// A column's name and type. Any column may hold nulls.
pub struct Column(pub &'static str, pub Type);

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Null,
    Text(&'a str),
    Integer(i64),
    Boolean(bool),
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

/// Converts to a signed integer, since Spark has no unsigned one. Only damage gives a larger
/// number.
impl From<u64> for Cell<'_> {
    fn from(number: u64) -> Self {
        Self::Integer(number.try_into().unwrap_or(i64::MAX))
    }
}

impl<T: Into<Self>> From<Option<T>> for Cell<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, T::into)
    }
}

/// One column of a row group. Only the list of its type is used.
#[derive(Default)]
struct Values {
    /// For each row, 1 unless it is null.
    levels: Vec<i16>,
    texts: Vec<ByteArray>,
    integers: Vec<i64>,
    booleans: Vec<bool>,
}

pub struct TableWriter {
    draft: Draft,
    file: SerializedFileWriter<File>,
    group: Vec<Values>,
    group_bytes: usize,
}

impl TableWriter {
    pub fn new<'c>(target: &Path, columns: impl Iterator<Item = &'c Column>) -> Result<Self> {
        let field = |&Column(name, sort): &Column| match sort {
            Type::Text => format!("optional binary {name} (STRING);"),
            Type::Integer => format!("optional int64 {name};"),
            Type::Boolean => format!("optional boolean {name};"),
            Type::Timestamp => format!("optional int64 {name} (TIMESTAMP(MICROS,true));"),
        };
        let fields = Vec::from_iter(columns.map(field));
        let schema = parse_message_type(&format!("message mmprof {{ {} }}", fields.concat()))?;
        let properties =
            WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default()));
        let draft = Draft::beside(target)?;
        let out = draft.file().try_clone()?;
        let file = SerializedFileWriter::new(out, schema.into(), properties.build().into())?;
        let group = fields.iter().map(|_| Values::default()).collect();
        Ok(Self { draft, file, group, group_bytes: 0 })
    }

    pub fn add<'a>(&mut self, cells: impl Iterator<Item = Cell<'a>>) -> Result<()> {
        for (values, cell) in self.group.iter_mut().zip(cells) {
            values.levels.push((!matches!(cell, Cell::Null)).into());
            self.group_bytes += size_of::<ByteArray>();
            match cell {
                Cell::Null => {}
                Cell::Integer(number) => values.integers.push(number),
                Cell::Boolean(truth) => values.booleans.push(truth),
                Cell::Text(text) => {
                    // Most strings repeat that of the previous row, and can share its bytes.
                    let last = values.texts.last().filter(|last| last.data() == text.as_bytes());
                    self.group_bytes += if last.is_some() { 0 } else { text.len() };
                    values.texts.push(last.cloned().unwrap_or_else(|| text.into()));
                }
            }
        }
        if self.group_bytes >= GROUP_BYTES { self.end_group() } else { Ok(()) }
    }

    fn end_group(&mut self) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        for values in &mut self.group {
            let Values { levels, texts, integers, booleans } = std::mem::take(values);
            let Some(mut column) = group.next_column()? else { break };
            let levels = Some(&levels[..]);
            match column.untyped() {
                ColumnWriter::ByteArrayColumnWriter(it) => it.write_batch(&texts, levels, None)?,
                ColumnWriter::Int64ColumnWriter(it) => it.write_batch(&integers, levels, None)?,
                ColumnWriter::BoolColumnWriter(it) => it.write_batch(&booleans, levels, None)?,
                _ => bail!("a column has a type that is never written"),
            };
            column.close()?;
        }
        group.close()?;
        self.group_bytes = 0;
        Ok(())
    }

    pub fn finish(mut self) -> Result<ClosedDraft> {
        if self.group_bytes > 0 {
            self.end_group()?;
        }
        self.file.close()?;
        Ok(self.draft.close())
    }
}
