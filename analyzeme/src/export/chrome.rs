//! Chrome's trace event format. Events are written as text, which is several times faster than
//! going through serde for each field.

use super::{Cutoff, Process};
use crate::analysis::{AsyncSpan, Point, Unnested};
use crate::events::{EventRef, EventValue};
use crate::strings::{Label, Strings};
use serde_json::json;
use std::collections::BTreeSet;
use std::io::{self, Write};

const BUFFER_SIZE: usize = 256 * 1024;

pub(super) struct ChromeEncoder<W> {
    output: W,
    buffer: Vec<u8>,
    is_classic: bool,
    has_events: bool,
    span_count: u64,
    /// The JSON text of each label of the current profile, by label number.
    quoted_labels: Vec<Vec<u8>>,
    name_buffer: Vec<u8>,
}

impl<W: Write> ChromeEncoder<W> {
    pub(super) fn new(output: W, is_classic: bool) -> Self {
        Self {
            output,
            buffer: Vec::from(b"["),
            is_classic,
            has_events: false,
            span_count: 0,
            quoted_labels: Vec::new(),
            name_buffer: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, process: &Process<'_>, cutoff: &mut Cutoff) -> io::Result<()> {
        self.quoted_labels.clear();
        self.intervals(process, cutoff)?;
        let mut lanes = BTreeSet::from_iter(process.lanes.all.iter().copied());
        if !self.is_classic {
            process.data.for_each_unnested(process.filter, process.kinds, |it| match it {
                _ if !cutoff.admits_unnested(&it) => Ok(()),
                Unnested::Instant(point) => {
                    lanes.insert(process.lanes.of(point.event.thread_id()));
                    self.instant(process, point)
                }
                Unnested::Integer { point, value } => self.counter(process, point, value),
                Unnested::Span(span) => self.span(process, span),
            })?;
        }
        self.describe(process, lanes)
    }

    fn intervals(&mut self, process: &Process<'_>, cutoff: &mut Cutoff) -> io::Result<()> {
        let mut labels = process.data.labels();
        for event in process.data.events(process.filter) {
            let EventValue::Interval { start, end } = event.value() else { continue };
            let duration = end.saturating_sub(start);
            if !cutoff.admits(duration) {
                continue;
            }
            let label = labels.of(event.id());
            let point = Point { event, kind: labels.of(event.raw.event_kind), time: start };
            self.start_event(process, point, Some(label), r#","ph":"X""#)?;
            self.text(r#","dur":"#);
            self.micros(duration);
            self.place(process, event);
            self.end_with_args(event, event.never_ended())?;
        }
        Ok(())
    }

    fn instant(&mut self, process: &Process<'_>, point: Point<'_>) -> io::Result<()> {
        self.start_event(process, point, None, r#","ph":"i","s":"t""#)?;
        self.place(process, point.event);
        self.end_with_args(point.event, false)
    }

    fn counter(&mut self, process: &Process<'_>, point: Point<'_>, value: u64) -> io::Result<()> {
        self.start_event(process, point, None, r#","ph":"C""#)?;
        self.place(process, point.event);
        self.text(r#","args":{"value":"#);
        self.number(value);
        self.text("}}");
        Ok(())
    }

    fn span(&mut self, process: &Process<'_>, span: AsyncSpan<'_>) -> io::Result<()> {
        self.span_count += 1;
        // A plain `id` is global, and would put the span outside its process.
        let id = format!(r#""id2":{{"local":"{}"}}"#, self.span_count);
        let begin = Point { event: span.event, kind: Label::SPAN, time: span.start };
        self.start_event(process, begin, None, &format!(r#","ph":"b",{id}"#))?;
        self.place(process, span.event);
        self.end_with_args(span.event, span.never_ended)?;
        let end = Point { time: span.end, ..begin };
        self.start_event(process, end, None, &format!(r#","ph":"e",{id}"#))?;
        self.place(process, span.event);
        self.text("}");
        Ok(())
    }

    /// Writes an event up to its timestamp. `label` is `None` where it is not worth interning,
    /// since each instant may have a new one.
    #[inline(always)]
    fn start_event(
        &mut self,
        process: &Process<'_>,
        point: Point<'_>,
        label: Option<Label>,
        phase: &str,
    ) -> io::Result<()> {
        self.start_object()?;
        self.text(r#"{"name":"#);
        match label {
            Some(label) => self.label(label, process.data.strings())?,
            None => self.quoted(&point.event.label())?,
        }
        self.text(r#","cat":"#);
        self.label(point.kind, process.data.strings())?;
        self.text(phase);
        self.text(r#","ts":"#);
        self.micros(process.offset + point.time);
        Ok(())
    }

    #[inline(always)]
    fn place(&mut self, process: &Process<'_>, event: EventRef<'_>) {
        self.text(r#","pid":"#);
        self.number(process.pid.into());
        self.text(r#","tid":"#);
        self.number(process.lanes.of(event.thread_id()).into());
    }

    fn end_with_args(&mut self, event: EventRef<'_>, is_open: bool) -> io::Result<()> {
        let mut buffer = std::mem::take(&mut self.name_buffer);
        let mut has_args = false;
        for (position, arg) in (0..).zip(event.data.strings().args_in(event.id(), &mut buffer)) {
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
        self.text("}");
        self.name_buffer = buffer;
        Ok(())
    }

    fn describe(&mut self, process: &Process<'_>, lanes: BTreeSet<u32>) -> io::Result<()> {
        let about = |name: &str, tid: u32, args| json!({"name": name, "cat": "", "ph": "M", "ts": 0, "pid": process.pid, "tid": tid, "args": args});
        let name = Some(process.name).filter(|name| !name.is_empty());
        let mut objects =
            Vec::from_iter(name.map(|it| about("process_name", 0, json!({"name": it}))));
        objects.push(about("process_sort_index", 0, json!({"sort_index": process.offset / 1000})));
        if !self.is_classic {
            let name = |lane| about("thread_name", lane, json!({"name": process.lane_name(lane)}));
            objects.extend(lanes.into_iter().map(name));
        }
        for object in objects {
            self.start_object()?;
            serde_json::to_writer(&mut self.buffer, &object)?;
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.text(if self.is_classic { "]" } else { "\n]\n" });
        self.output.write_all(&self.buffer)?;
        self.output.flush()
    }

    fn start_object(&mut self) -> io::Result<()> {
        if self.buffer.len() >= BUFFER_SIZE {
            self.output.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        if self.has_events {
            self.text(",");
        }
        if !self.is_classic {
            self.text("\n");
        }
        self.has_events = true;
        Ok(())
    }

    #[inline(always)]
    fn label(&mut self, label: Label, strings: Strings<'_>) -> io::Result<()> {
        let quoted = label.slot(&mut self.quoted_labels);
        if quoted.is_empty() {
            serde_json::to_writer(&mut *quoted, &*strings.text_of(label))?;
        }
        self.buffer.extend_from_slice(quoted);
        Ok(())
    }

    /// Writes a JSON string. Query keys are long and seldom need escaping, so the check is written
    /// to vectorize.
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
