//! The calls behind a real profile: its nesting, threads, strings and final bulk mapping.

use crate::recorder::Recorder;
use analyzeme::{EventRef, EventValue, Filter, ProfilingData};
use measureme::file_header::strip_file_header;
use measureme::{PageTag, RawEvent, split_streams};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hint::black_box;
use std::path::Path;

/// An index into [`Replay::texts`].
#[derive(Clone, Copy)]
struct Text(u16);

#[derive(Clone, Copy)]
enum Name {
    Virtual(u32),
    Text(Text),
}

#[derive(Clone, Copy)]
enum Call {
    Start(Text, Name),
    End,
    Integer(Text, Name, u32),
}

pub struct Replay {
    texts: Vec<String>,
    threads: BTreeMap<u32, Vec<Call>>,
    virtual_ids_by_label: BTreeMap<String, Vec<u32>>,
    invocations: BTreeMap<String, usize>,
    pub events: usize,
}

fn invocations(data: &ProfilingData) -> BTreeMap<String, usize> {
    data.analysis().query_data.into_iter().map(|row| (row.label, row.invocation_count)).collect()
}

impl Replay {
    /// `path` must hold only intervals and integers, as the `default` events do.
    pub fn of(path: &Path) -> Self {
        let data = ProfilingData::new(path).unwrap();
        let streams = split_streams(strip_file_header(&std::fs::read(path).unwrap()));
        let records = strip_file_header(&streams[&PageTag::Events]);

        let mut numbers = HashMap::<String, u16>::new();
        let mut virtual_ids = BTreeMap::<String, BTreeSet<u32>>::new();
        let mut call_of = |event: EventRef<'_>| {
            let mut number = |text: String| {
                let next = numbers.len().try_into().unwrap();
                Text(*numbers.entry(text).or_insert(next))
            };
            let id =
                RawEvent::deserialize(&records[event.index() * size_of::<RawEvent>()..]).event_id;
            let name = if id.to_string_id().is_virtual() {
                virtual_ids
                    .entry(event.label().into_owned())
                    .or_default()
                    .insert(id.as_u64() as u32);
                Name::Virtual(id.as_u64() as u32)
            } else {
                Name::Text(number([vec![event.label()], event.args()].concat().join("\x1E")))
            };
            match event.value() {
                EventValue::Integer(value) => {
                    Call::Integer(number(event.kind().into_owned()), name, value as u32)
                }
                _ => Call::Start(number(event.kind().into_owned()), name),
            }
        };

        let mut threads = BTreeMap::<u32, Vec<Call>>::new();
        let mut depths = HashMap::<u32, usize>::new();
        let tree = data.call_tree();
        for call in tree.iter() {
            let thread_id = call.event().thread_id();
            let open = depths.insert(thread_id, call.depth() + 1).unwrap_or(0);
            let calls = threads.entry(thread_id).or_default();
            calls.extend(std::iter::repeat_n(Call::End, open - call.depth()));
            calls.push(call_of(call.event()));
        }
        for (thread_id, open) in depths {
            threads.entry(thread_id).or_default().extend(std::iter::repeat_n(Call::End, open));
        }
        for event in data.events(&Filter::new()).filter(|event| event.duration().is_none()) {
            threads.entry(event.thread_id()).or_default().push(call_of(event));
        }

        let mut texts: Vec<_> = numbers.into_iter().collect();
        texts.sort_by_key(|&(_, number)| number);
        Self {
            texts: texts.into_iter().map(|(text, _)| text).collect(),
            threads,
            virtual_ids_by_label: virtual_ids
                .into_iter()
                .map(|(label, ids)| (label, Vec::from_iter(ids)))
                .collect(),
            invocations: invocations(&data),
            events: data.num_events(),
        }
    }

    pub fn run(&self, recorder: &impl Recorder, steps_between_calls: u32) {
        std::thread::scope(|scope| {
            for (&thread_id, calls) in &self.threads {
                scope.spawn(move || {
                    self.run_thread(recorder, thread_id, calls, steps_between_calls)
                });
            }
        });
        for (label, virtual_ids) in &self.virtual_ids_by_label {
            recorder.map_all(virtual_ids, recorder.string(label));
        }
    }

    fn run_thread(&self, recorder: &impl Recorder, thread_id: u32, calls: &[Call], steps: u32) {
        let mut stored = vec![None; self.texts.len()];
        let mut id_of = |name| match name {
            Name::Virtual(id) => u64::from(id),
            Name::Text(Text(text)) => *stored[usize::from(text)]
                .get_or_insert_with(|| recorder.string(&self.texts[usize::from(text)])),
        };
        let mut open = Vec::new();
        for &call in calls {
            black_box((0..steps).fold(1_u64, |state, _| black_box(state).wrapping_mul(31)));
            match call {
                Call::Start(kind, name) => {
                    open.push(recorder.start(id_of(Name::Text(kind)), id_of(name), thread_id))
                }
                Call::End => recorder.end(open.pop().unwrap()),
                Call::Integer(kind, name, value) => {
                    recorder.integer(id_of(Name::Text(kind)), id_of(name), thread_id, value.into())
                }
            }
        }
    }

    pub fn check(&self, replayed: &ProfilingData) {
        assert_eq!(replayed.num_events(), self.events);
        assert_eq!(invocations(replayed), self.invocations);
    }
}
