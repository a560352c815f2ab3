//! Paragraphs and tables, for a terminal or as Markdown.

use crate::table::{Table, markdown_text};
use crate::text::printable;
use anyhow::Result;
use std::io::Write;

pub(super) struct Page<'a> {
    pub(super) out: &'a mut dyn Write,
    pub(super) is_markdown: bool,
    /// The most rows that a section shows.
    pub(super) top: usize,
}

fn escaped(text: &str, is_markdown: bool) -> String {
    if is_markdown { markdown_text(text) } else { printable(text) }
}

/// Writes a bulleted list and a blank line, unless there are no `lines`.
pub(super) fn write_list(out: &mut dyn Write, lines: &[String], is_markdown: bool) -> Result<()> {
    for line in lines {
        writeln!(out, "- {}", escaped(line, is_markdown))?;
    }
    if !lines.is_empty() {
        writeln!(out)?;
    }
    Ok(())
}

impl Page<'_> {
    pub(super) fn paragraph(&mut self, text: &str) -> Result<()> {
        let gap = if self.is_markdown { "\n" } else { "" };
        Ok(writeln!(self.out, "{}{gap}", escaped(text, self.is_markdown))?)
    }

    pub(super) fn section(&mut self, title: &str) -> Result<()> {
        writeln!(self.out)?;
        self.paragraph(title)
    }

    pub(super) fn table(&mut self, table: &Table) -> Result<()> {
        if self.is_markdown {
            table.write_markdown_prose(self.out)
        } else {
            table.write_text(self.out)
        }
    }

    /// Writes an item of a numbered list.
    pub(super) fn item(
        &mut self,
        number: usize,
        lines: impl IntoIterator<Item = String>,
    ) -> Result<()> {
        let gap = if self.is_markdown { "  \n   " } else { "\n   " };
        let lines = Vec::from_iter(lines.into_iter().map(|line| escaped(&line, self.is_markdown)));
        Ok(writeln!(self.out, "{number}. {}", lines.join(gap))?)
    }
}
