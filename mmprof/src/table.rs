//! Tables for a terminal, a pull request or a spreadsheet. Each escapes labels its own way.

use crate::text::{printable, shortened};
use anyhow::Result;
use comfy_table::{CellAlignment, presets};
use std::io::Write;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
}

/// The last column holds text, and the others numbers.
pub struct Table {
    pub headings: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(headings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { headings: headings.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    /// Inserts a column of numbers before the last one, unless it would be empty. Rows past the end of
    /// `cells` get a blank.
    pub fn add_column(&mut self, heading: &str, cells: impl IntoIterator<Item = Option<String>>) {
        let (mut cells, position) = (Vec::from_iter(cells), self.headings.len() - 1);
        if cells.iter().any(Option::is_some) {
            cells.resize(self.rows.len(), None);
            self.headings.insert(position, heading.to_owned());
            for (row, cell) in self.rows.iter_mut().zip(cells) {
                row.insert(position, cell.unwrap_or_default());
            }
        }
    }

    fn laid_out(&self, preset: &str, escape: impl Fn(&str) -> String) -> comfy_table::Table {
        let escaped = |cells: &[String]| cells.iter().map(|cell| escape(cell)).collect::<Vec<_>>();
        let mut table = comfy_table::Table::new();
        table
            .load_preset(preset)
            .set_header(escaped(&self.headings))
            .add_rows(self.rows.iter().map(|row| escaped(row)));
        table
    }

    pub fn write_text(&self, out: &mut dyn Write) -> Result<()> {
        let mut table =
            self.laid_out(presets::NOTHING, |cell| shortened(printable(cell), MAX_CHARACTERS));
        for (position, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, 2));
            if position + 1 < self.headings.len() {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        Ok(writeln!(out, "{}", table.trim_fmt())?)
    }

    /// Writes the table with borders of `+---+` and `|`, as upstream's tools do.
    #[cfg(feature = "classic")]
    pub fn write_ruled(&self, out: &mut dyn Write) -> Result<()> {
        Ok(writeln!(out, "{}", self.laid_out("||--+-++|    ++++++", printable))?)
    }

    /// Writes Markdown, for a table whose last column holds labels.
    pub fn write_markdown(&self, out: &mut dyn Write) -> Result<()> {
        // In a code span, nothing but a backtick or a bar has any meaning.
        self.write_markdown_with(out, |text| {
            format!("`{}`", printable(text).replace('`', "'").replace('|', "\\|"))
        })
    }

    /// Writes Markdown, for a table whose last column holds sentences.
    pub fn write_markdown_prose(&self, out: &mut dyn Write) -> Result<()> {
        self.write_markdown_with(out, markdown_text)
    }

    fn write_markdown_with(
        &self,
        out: &mut dyn Write,
        escape: impl Fn(&str) -> String,
    ) -> Result<()> {
        let numbers = self.headings.len() - 1;
        writeln!(out, "| {} |\n|{}---|", self.headings.join(" | "), "--:|".repeat(numbers))?;
        for row in &self.rows {
            let text = escape(&row[numbers]);
            writeln!(out, "| {} | {text} |", row[..numbers].join(" | ").replace('*', "\\*"))?;
        }
        Ok(())
    }
}

/// Escapes a sentence that has names between backticks. Even if a name contains backticks, each
/// piece ends up either escaped or in a code span.
pub fn markdown_text(text: &str) -> String {
    let mut markdown = String::new();
    for (position, piece) in printable(text).split('`').enumerate() {
        if position % 2 == 1 && !piece.is_empty() {
            markdown += &format!("`{}`", piece.replace('|', "\\|"));
            continue;
        }
        for character in piece.chars() {
            if "\\*_[]<|~&@#$!".contains(character) {
                markdown.push('\\');
            }
            markdown.push(character);
        }
    }
    markdown
}

/// The longest cell of a table, since one huge label would widen every row. JSON and CSV are never
/// shortened.
pub const MAX_CHARACTERS: usize = 200;

/// Returns how many rows to show. `--top 0` means all.
pub fn row_limit(top: usize) -> usize {
    if top == 0 { usize::MAX } else { top }
}

/// Escapes a label so that a spreadsheet does not run it as a formula, nor a terminal act on it.
pub fn csv_text(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{guard}{}", printable(text))
}

/// Writes `headings` even when there are no rows.
pub fn write_csv(
    out: &mut dyn Write,
    headings: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
) -> Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(headings)?;
    rows.into_iter().try_for_each(|row| csv.write_record(row))?;
    Ok(csv.flush()?)
}
