// Included twice, with `recorder` and `reader` naming our crates and then upstream's.

use recorder::counters::{Counter, Instructions, InstructionsMinusIrqs, InstructionsMinusRaw0420, WallTime};
use recorder::{file_header, rustc, stringtable};
use recorder::{Addr, EventId, PageTag, RawEvent, SerializableString, StringComponent, StringId};
use std::fmt::Debug;
use std::hash::Hash;
use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

type BoxError = Box<dyn std::error::Error + Send + Sync>;

fn traits() {
    fn key<T: Clone + Debug + Eq + Hash>() {}
    fn copy<T: Copy + Debug + Eq>() {}
    fn shared<T: Send + Sync + 'static>() {}
    fn send<T: Send>() {}
    fn json<T: Clone + serde::Serialize + serde::de::DeserializeOwned>() {}
    let _ = [key::<StringId>, key::<EventId>, key::<PageTag>, key::<reader::EventPayload>, key::<reader::Timestamp>];
    let _ = [key::<reader::Event<'_>>, key::<reader::LightweightEvent>];
    let _ = [copy::<Addr>, copy::<StringId>, copy::<EventId>, copy::<PageTag>, copy::<reader::EventPayload>];
    let _ = [shared::<recorder::Profiler>, shared::<recorder::SerializationSink>, shared::<Counter>];
    let _ = [send::<recorder::TimingGuard<'_>>, send::<recorder::DetachedTiming>, send::<reader::ProfilingData>];
    let _ = [json::<reader::QueryData>, json::<reader::ArtifactSize>, json::<reader::AnalysisResults>];
    let _: fn() -> Result<Counter, BoxError> = || Instructions::new().map(Counter::Instructions);
    let _: fn() -> Result<Counter, BoxError> = || InstructionsMinusIrqs::new().map(Counter::InstructionsMinusIrqs);
    let _: fn() -> Result<Counter, BoxError> = || InstructionsMinusRaw0420::new().map(Counter::InstructionsMinusRaw0420);
}

pub fn transcript() -> Vec<String> {
    let mut lines = Vec::new();
    macro_rules! say {
        ($($value:expr),* $(,)?) => {{ $(lines.push(format!("{} = {:?}", stringify!($value), $value));)* }};
    }
    traits();

    say!(file_header::CURRENT_FILE_FORMAT_VERSION, file_header::FILE_EXTENSION, file_header::FILE_HEADER_SIZE);
    say!(file_header::FILE_MAGIC_TOP_LEVEL, file_header::FILE_MAGIC_EVENT_STREAM);
    say!(file_header::FILE_MAGIC_STRINGTABLE_DATA, file_header::FILE_MAGIC_STRINGTABLE_INDEX);
    say!(stringtable::TERMINATOR, stringtable::STRING_REF_TAG, stringtable::STRING_REF_ENCODED_SIZE);
    say!(stringtable::METADATA_STRING_ID, stringtable::FIRST_REGULAR_STRING_ID, recorder::event_id::SEPARATOR_BYTE);
    say!(rustc::QUERY_EVENT_KIND, rustc::GENERIC_ACTIVITY_EVENT_KIND, rustc::QUERY_BLOCKED_EVENT_KIND);
    say!(rustc::INCREMENTAL_LOAD_RESULT_EVENT_KIND, rustc::INCREMENTAL_RESULT_HASHING_EVENT_KIND);
    say!(rustc::QUERY_CACHE_HIT_EVENT_KIND, rustc::QUERY_CACHE_HIT_COUNT_EVENT_KIND, rustc::ARTIFACT_SIZE_EVENT_KIND);
    say!(recorder::MAX_SINGLE_VALUE, recorder::MAX_INTERVAL_VALUE, size_of::<RawEvent>(), RawEvent::default());
    say!(PageTag::try_from(2_u8), PageTag::try_from(3_u8).map_err(|_: String| ()), PageTag::StringData as u8);

    let (kind, name) = (StringId::from_addr(Addr(8)), stringtable::StringId::new_virtual(5_u32));
    let id = recorder::event_id::EventId::from_virtual(name);
    say!(kind, kind.to_addr().as_usize(), kind.is_virtual(), name.is_virtual(), StringId::INVALID.is_virtual());
    say!(StringId::new(100_000_001_u32).is_virtual(), EventId::INVALID, EventId::from_u64(9).to_string_id(), id.as_u64());

    let raws = [
        RawEvent::new_interval(kind, id, 1, 10, 0x1234_5678_9ABC),
        RawEvent::new_interval(kind, id, 1, 10, 20),
        RawEvent::new_interval(kind, id, 1, 20, 20),
        RawEvent::new_instant(kind, id, 2, 10),
        RawEvent::new_instant(kind, id, 2, 20),
        RawEvent::new_integer(kind, id, 3, recorder::MAX_SINGLE_VALUE),
    ];
    let epoch = SystemTime::UNIX_EPOCH;
    for raw in &raws {
        let mut bytes = [0; 32];
        raw.serialize(&mut bytes);
        say!(raw, bytes, RawEvent::deserialize(&bytes) == *raw, raw.start_value(), raw.end_value(), raw.value());
        say!(raw.is_instant(), raw.is_integer());
        let payload = reader::EventPayload::from_raw_event(raw, epoch);
        say!(payload, payload.duration(), payload.is_interval(), payload.is_instant(), payload.is_integer(), payload.integer());
        say!(raws.iter().map(|other| payload.contains(&reader::EventPayload::from_raw_event(other, epoch))).collect::<Vec<_>>());
        if let Some(time) = payload.timestamp() {
            say!(time == reader::Timestamp::from_raw_event(raw, epoch), time.start(), time.end(), time.duration(), time.is_instant());
            say!([9, 10, 19, 20].map(|nanos| time.contains(epoch + Duration::from_nanos(nanos))));
        }
    }

    let sinks = recorder::SerializationSinkBuilder::new_in_memory();
    let [data, index] = [PageTag::StringData, PageTag::StringIndex].map(|tag| Arc::new(sinks.new_sink(tag)));
    let table = recorder::StringTableBuilder::new(Arc::clone(&data), Arc::clone(&index)).unwrap();
    let parts = [StringComponent::Value("é"), StringComponent::Ref(name)];
    say!(table.alloc("text"), table.alloc(&parts), table.alloc(&parts[..1]), parts.serialized_size(), "é".serialized_size());
    table.alloc_metadata("{}");
    table.map_virtual_to_concrete_string(name, kind);
    table.bulk_map_virtual_to_single_concrete_string([name, name].into_iter(), kind);
    drop(table);
    say!([data, index].map(|sink| Arc::try_unwrap(sink).unwrap().into_bytes()));

    let events = sinks.new_sink(PageTag::Events);
    file_header::write_file_header(&mut events.as_std_write(), file_header::FILE_MAGIC_EVENT_STREAM).unwrap();
    events.as_std_write().flush().unwrap();
    say!(events.write_atomic(2, |bytes| bytes[0] = 1), events.write_bytes_atomic(b"xy"));
    let stream = events.into_bytes();
    say!(file_header::strip_file_header(&stream), file_header::verify_file_header(&stream, b"MMES", None, "events").is_ok());
    say!(recorder::split_streams(b"\x01\x01\0\0\0a\x01\x01\0\0\0b"));

    let directory = tempfile::tempdir().unwrap();
    let stem = directory.path().join("app.ext");
    let profiler = recorder::Profiler::with_counter(&stem, Counter::WallTime(WallTime::new())).unwrap();
    let (label, ids) = (profiler.alloc_string("label"), recorder::EventIdBuilder::new(&profiler));
    for id in [ids.from_label(label), ids.from_label_and_arg(label, label), ids.from_label_and_args(label, &[label; 9])] {
        profiler.record_integer_event(label, id, 1, 2);
    }
    drop(profiler);
    say!(reader::ProfilingData::new(&stem).unwrap().iter_full().collect::<Vec<_>>());

    let mut builder = reader::ProfilingDataBuilder::new();
    // On Windows, upstream's analyses round each time down to hundreds of nanoseconds.
    builder.interval("Query", "outer\x1Earg", 1, 1000, 10_000, |inside| {
        inside.interval("Other", "inner", 1, 2000, 3000, |_| {}).instant("QueryCacheHit", "hit", 1, 4000);
    });
    builder.integer("ArtifactSize", "object", 2, 7);
    let data = builder.into_profiling_data();
    let mut metadata = data.metadata().clone();
    say!(metadata.start_time, metadata.process_id, metadata.cmd, data.num_events(), data.iter().len(), data.iter_full().len());
    for light in data.iter().rev() {
        let full = data.to_full_event(&light);
        say!(light, light.start(), light.end(), light.duration(), light.timestamp(), light.contains(&light));
        say!(full, full.duration(), full.integer(), full.contains(&full));
    }
    say!(std::collections::BTreeMap::from_iter(reader::collapse_stacks(&data)));
    let mut results = data.perform_analysis();
    results.query_data.sort_by_key(|row| row.self_time);
    say!(serde_json::to_string(&results).unwrap());
    say!(reader::QueryData::new("a".into()), reader::QueryData::default(), reader::ArtifactSize::new("b".into()));
    metadata = serde_json::from_str(r#"{"start_time": 5, "process_id": 1, "cmd": "c"}"#).unwrap();
    say!(metadata);
    lines
}
