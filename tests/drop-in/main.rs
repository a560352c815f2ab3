//! A user of the published `analyzeme`, for the test that patches our `measureme` under it.

fn main() {
    // `scope` exists only in our crate.
    let profiler = measureme::Profiler::new("run").unwrap();
    drop(profiler.scope("patched"));
    drop(profiler);
    let results = analyzeme::ProfilingData::new("run".as_ref()).unwrap().perform_analysis();
    let row = &results.query_data[0];
    println!("recorded: {} {}", row.label, row.invocation_count);

    // Upstream's builder writes through our sinks and string table.
    let mut builder = analyzeme::ProfilingDataBuilder::new();
    builder.interval("Query", "a", 1, 30, 100, |_| {});
    println!("built: {:?}", builder.into_profiling_data().perform_analysis().total_time);
}
