//! Chrome's trace event format. Events are written as text, which is several times faster than
//! going through serde for each field.

use super::{Cutoff, Process};
use crate::events::EventValue;
use crate::strings::{Label, SEPARATOR, Strings};
use serde_json::json;
use std::io::{self, Write};

const BUFFER_SIZE: usize = 256 * 1024;

pub(super) struct ChromeEncoder<W> {
    output: W,
    buffer: Vec<u8>,
    is_classic: bool,
    has_events: bool,
}

impl<W: Write> ChromeEncoder<W> {
    pub(super) fn new(output: W, is_classic: bool) -> Self {
        Self { output, buffer: Vec::from(b"["), is_classic, has_events: false }
    }

    pub(super) fn add(&mut self, process: &Process<'_>, cutoff: &mut Cutoff) -> io::Result<()> {
        let mut labels = process.data.labels();
        let (mut quoted, mut name) = (Vec::new(), Vec::new());
        let strings = process.data.strings();
        for event in process.data.events(process.filter) {
            let EventValue::Interval { start, end } = event.value() else { continue };
            let duration = end.saturating_sub(start);
            if !cutoff.admits(duration) {
                continue;
            }
            let id = event.raw.event_id.to_string_id();
            let (label, kind) = (labels.of(id), labels.of(event.raw.event_kind));
            self.start_object()?;
            self.text(r#"{"name":"#);
            self.label(label, strings, &mut quoted)?;
            self.text(r#","cat":"#);
            self.label(kind, strings, &mut quoted)?;
            self.text(r#","ph":"X","ts":"#);
            self.micros(process.offset + start);
            self.text(r#","dur":"#);
            self.micros(duration);
            self.text(r#","pid":"#);
            self.number(process.pid.into());
            self.text(r#","tid":"#);
            self.number(process.lanes.of(event.thread_id()).into());
            let is_open = event.never_ended();
            match strings.text_in(id, &mut name) {
                Ok(name) => self.args(name.split(char::from(SEPARATOR)).skip(1), is_open)?,
                Err(_) => self.args(strings.name(id).args.iter().map(AsRef::as_ref), is_open)?,
            }
            self.text("}");
        }
        self.describe(process)
    }

    fn args<'t>(&mut self, args: impl Iterator<Item = &'t str>, is_open: bool) -> io::Result<()> {
        let mut has_args = false;
        for (position, arg) in (0..).zip(args) {
            self.text(if position == 0 { r#","args":{"arg"# } else { r#","arg"# });
            self.number(position);
            self.text(r#"":"#);
            self.quoted(arg)?;
            has_args = true;
        }
        if is_open {
            self.text(if has_args { "," } else { r#","args":{"# });
            self.text(r#""never_ended":true}"#);
        } else if has_args {
            self.text("}");
        } else if self.is_classic {
            self.text(r#","args":null"#);
        }
        Ok(())
    }

    fn describe(&mut self, process: &Process<'_>) -> io::Result<()> {
        let about = |name: &str, tid: u32, args| json!({"name": name, "cat": "", "ph": "M", "ts": 0, "pid": process.pid, "tid": tid, "args": args});
        let mut objects = vec![
            about("process_name", 0, json!({"name": process.name})),
            about("process_sort_index", 0, json!({"sort_index": process.offset / 1000})),
        ];
        if !self.is_classic {
            let name = |lane| about("thread_name", lane, json!({"name": format!("thread {lane}")}));
            objects.extend(process.lanes.all().into_iter().map(name));
        }
        for object in objects {
            self.start_object()?;
            serde_json::to_writer(&mut self.buffer, &object)?;
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.text("\n]\n");
        self.output.write_all(&self.buffer)?;
        self.output.flush()
    }

    fn start_object(&mut self) -> io::Result<()> {
        if self.buffer.len() >= BUFFER_SIZE {
            self.output.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        self.text(if self.has_events { ",\n" } else { "\n" });
        self.has_events = true;
        Ok(())
    }

    fn label(
        &mut self,
        label: Label,
        strings: Strings<'_>,
        quoted: &mut Vec<Vec<u8>>,
    ) -> io::Result<()> {
        let quoted = label.slot(quoted);
        if quoted.is_empty() {
            serde_json::to_writer(&mut *quoted, &*strings.text_of(label))?;
        }
        self.buffer.extend_from_slice(quoted);
        Ok(())
    }

    /// Query keys are long and seldom need escaping, which this loop tests many bytes at a time.
    fn quoted(&mut self, text: &str) -> io::Result<()> {
        if text
            .bytes()
            .fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\'))
        {
            return Ok(serde_json::to_writer(&mut self.buffer, text)?);
        }
        ["\"", text, "\""].into_iter().for_each(|part| self.text(part));
        Ok(())
    }

    #[inline(always)]
    fn text(&mut self, text: &str) {
        self.buffer.extend_from_slice(text.as_bytes());
    }

    #[inline]
    fn number(&mut self, number: u64) {
        self.text(itoa::Buffer::new().format(number));
    }

    fn micros(&mut self, nanos: u64) {
        self.number(nanos / 1000);
        if !self.is_classic {
            let digit = |unit: u64| b'0' + (nanos / unit % 10) as u8;
            self.buffer.extend_from_slice(&[b'.', digit(100), digit(10), digit(1)]);
        }
    }
}
