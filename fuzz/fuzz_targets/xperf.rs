//! Any bytes as xperf's dump.
#![no_main]

// The source itself, which spares instrumenting all that `mmprof` depends on.
#[allow(dead_code, unused_imports)]
#[path = "../../mmprof-core/src/xperf/mod.rs"]
mod xperf;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match xperf::Dump::read(bytes) {
        Ok(dump) => {
            for (place, process) in dump.processes.iter().enumerate() {
                assert!([0, dump.counter_names.len()].contains(&process.counts.len()));
                assert!(process.uncounted_nanos <= process.cpu_nanos);
                assert!(process.parent.is_none_or(|parent| parent < place));
            }
        }
        Err(error) => assert!(error.to_string().contains("(at line ")),
    }
});
