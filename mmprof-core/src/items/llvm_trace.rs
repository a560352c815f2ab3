//! Reduces the file of `-Zllvm-time-trace`, which may have gigabytes, to a total for each symbol.

use foldhash::HashMap;
use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::io::{self, Read};

const CHUNK_BYTES: u64 = 1 << 20;
const START: &[u8] = br#"{"traceEvents":["#;
// Neither of these can be inside a string, where a quote is escaped.
const NEXT_EVENT: &[u8] = br#"},{"pid":"#;
const PASS: &[u8] = br#""name":"RunPass""#;

/// LLVM's nanoseconds for one symbol.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub(super) symbol: String,
    pub(super) optimizing: u64,
    pub(super) emitting: u64,
}

/// Times are microseconds.
#[derive(Deserialize)]
struct Event<'a> {
    tid: u64,
    ts: u64,
    #[serde(default)]
    dur: u64,
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow, default)]
    args: Args<'a>,
}

#[derive(Default, Deserialize)]
struct Args<'a> {
    #[serde(borrow, default)]
    detail: Cow<'a, str>,
}

impl Event<'_> {
    /// Returns the function that the event is about. A pass on mutually recursive functions lists
    /// them all in parentheses, and belongs to none of them.
    fn symbol(&self) -> Option<&str> {
        let detail = &*self.args.detail;
        let name = detail.strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(detail);
        let is_function = match &*self.name {
            "OptModule" | "RunPass" => false,
            "OptFunction" => true,
            _ if name.starts_with('_') => !name.contains(' '),
            _ => name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'),
        };
        // Inlining across modules adds a number.
        name.split(".llvm.").next().filter(|name| is_function && !name.is_empty())
    }
}

/// A span that no later one has been seen to enclose.
struct Span {
    start: u64,
    duration: u64,
    symbol: usize,
    is_emitting: bool,
}

/// Sums the time per symbol. A thread's spans are contiguous, and each follows those inside it. The
/// outermost span owns the time, since inlining into a function also analyses its callees.
#[derive(Default)]
struct SymbolTimes {
    totals: Vec<Totals>,
    positions: HashMap<String, usize>,
    thread: u64,
    outermost: Vec<Span>,
}

impl SymbolTimes {
    fn add(&mut self, event: &Event<'_>) {
        let Some(name) = event.symbol() else { return };
        if event.tid != self.thread {
            self.end_thread();
            self.thread = event.tid;
        }
        let symbol = self.positions.get(name).copied().unwrap_or_else(|| {
            self.positions.insert(name.to_owned(), self.totals.len());
            self.totals.push(Totals { symbol: name.to_owned(), ..Totals::default() });
            self.totals.len() - 1
        });
        if event.dur > 0 {
            while self.outermost.pop_if(|inner| inner.start >= event.ts).is_some() {}
            let is_emitting = event.name == "OptFunction";
            self.outermost.push(Span { start: event.ts, duration: event.dur, symbol, is_emitting });
        }
    }

    fn end_thread(&mut self) {
        for Span { duration, symbol, is_emitting, .. } in self.outermost.drain(..) {
            let Totals { optimizing, emitting, .. } = &mut self.totals[symbol];
            let total = if is_emitting { emitting } else { optimizing };
            *total = total.saturating_add(duration.saturating_mul(1000));
        }
    }
}

/// Skips individual codegen passes, which are most of the events and are covered by their
/// function's event. Skipping them is far cheaper than parsing them.
struct PassSkipper {
    next_event: Finder<'static>,
    pass: Finder<'static>,
}

impl PassSkipper {
    fn after_passes<'a>(&self, mut events: &'a [u8]) -> &'a [u8] {
        while let Some(end) = self.next_event.find(events)
            && self.pass.find(&events[..end]).is_some()
        {
            events = &events[end + "},".len()..];
        }
        events
    }
}

/// Parses a chunk at a time, as `serde_json` is several times slower on a reader than on a slice.
pub fn read_totals(mut trace: impl Read) -> io::Result<Vec<Totals>> {
    let (mut times, mut chunk) = (SymbolTimes::default(), Vec::new());
    let skipper = PassSkipper { next_event: Finder::new(NEXT_EVENT), pass: Finder::new(PASS) };
    trace.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)?;
    let mut rest = chunk
        .strip_prefix(START)
        .ok_or_else(|| io::Error::other("it does not start as a trace does"))?;
    while !rest.starts_with(b"]") {
        let unread = skipper.after_passes(rest.strip_prefix(b",").unwrap_or(rest));
        let mut events = serde_json::Deserializer::from_slice(unread).into_iter::<Event<'_>>();
        match events.next() {
            Some(Ok(event)) => {
                times.add(&event);
                rest = &unread[events.byte_offset()..];
            }
            Some(Err(error)) if !error.is_eof() => return Err(error.into()),
            _ => {
                let used = chunk.len() - rest.len();
                chunk.drain(..used);
                if trace.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)? == 0 {
                    return Err(io::Error::other("it is truncated"));
                }
                rest = &chunk;
            }
        }
    }
    times.end_thread();
    Ok(times.totals)
}

#[test]
fn the_outermost_function_owns_the_time() {
    let event = |tid, ts, dur, name: &str, detail: &str| {
        format!(
            r#"{{"pid":1,"tid":{tid},"ts":{ts},"dur":{dur},"name":"{name}","args":{{"detail":"{detail}"}}}}"#
        )
    };
    let mut events = vec![
        event(1, 11, 2, "DominatorTreeAnalysis", "_Rb"),
        event(1, 10, 10, "InlinerPass", "(_Ra)"),
        event(1, 21, 4, "SROAPass", "_Rb.llvm.77"),
        event(1, 20, 10, "InlinerPass", "(_Ra, _Rb)"),
        event(1, 0, 90, "GlobalOptPass", "[module]"),
    ];
    // These cross the ends of several chunks.
    for start in 0..40_000 {
        events.push(event(2, start * 5, 1, "RunPass", "Isel"));
        events.push(event(2, start * 5, 3, "OptFunction", "_Ra"));
    }
    let trace = format!(r#"{{"traceEvents":[{}],"beginningOfTime":1}}"#, events.join(","));
    let totals =
        |symbol: &str, optimizing, emitting| Totals { symbol: symbol.into(), optimizing, emitting };
    let expected = [totals("_Rb", 4000, 0), totals("_Ra", 10_000, 120_000_000)];
    assert_eq!(read_totals(trace.as_bytes()).unwrap(), expected);
    assert!(read_totals(&trace.as_bytes()[..trace.len() / 2]).is_err());
}
