//! Processors with several kinds of core, such as Intel's hybrids and Arm's big.LITTLE.
//!
//! Linux counts a hardware event on one kind of core only, so each kind needs an event of its own.

use std::fs;
use std::path::Path;

/// Returns the `config`s that together count the generic hardware event `event` on every core.
pub fn configs_for_every_core(event: u64) -> Vec<u64> {
    configs_under(Path::new("/sys/bus/event_source/devices"), event)
}

/// Finds the kinds of core: the event sources that list their `cpus`. The type of each goes in the
/// upper half of its `config`.
fn configs_under(sources: &Path, event: u64) -> Vec<u64> {
    let config = |source: &Path| {
        let has_cpus = !fs::read_to_string(source.join("cpus")).ok()?.trim().is_empty();
        let kind: u32 = fs::read_to_string(source.join("type")).ok()?.trim().parse().ok()?;
        has_cpus.then_some(u64::from(kind) << 32 | event)
    };
    let Ok(sources) = fs::read_dir(sources) else { return vec![event] };
    let mut configs: Vec<_> = sources.filter_map(|source| config(&source.ok()?.path())).collect();
    configs.sort_unstable();
    if configs.len() > 1 { configs } else { vec![event] }
}

#[test]
fn each_kind_of_core_gets_an_event() {
    let sources = std::env::temp_dir().join(format!("measureme-cores-{}", std::process::id()));
    let add = |name: &str, files: &[(&str, &str)]| {
        fs::create_dir_all(sources.join(name)).unwrap();
        for (file, text) in files {
            fs::write(sources.join(name).join(file), text).unwrap();
        }
        configs_under(&sources, 1)
    };
    assert_eq!(add("uncore_imc", &[("type", "12\n"), ("cpumask", "0\n")]), [1]);
    assert_eq!(add("cpu_core", &[("type", "4\n"), ("cpus", "0-15\n")]), [1]);
    assert_eq!(add("cpu_atom", &[("type", "10\n"), ("cpus", "\n")]), [1]);
    assert_eq!(add("cpu_atom", &[("cpus", "16-23\n")]), [4 << 32 | 1, 10 << 32 | 1]);
    fs::remove_dir_all(sources).unwrap();
}
