//! Times a build from all of its processes.

use measureme::format::Uptime;
use serde::{Deserialize, Serialize};
use std::time::SystemTime;

/// The start of a build. Unlike an `Instant`, it can be handed to another process.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Stopwatch {
    pub(super) start_time: SystemTime,
    /// The monotonic clock's identity, and its reading.
    uptime: Option<[u64; 2]>,
}

impl Stopwatch {
    pub(super) fn start() -> Self {
        let uptime = Uptime::now().map(|it| [it.clock_id, it.nanos]);
        Self { start_time: SystemTime::now(), uptime }
    }

    /// Returns the nanoseconds since the start. The date may be set during a build, so it serves only
    /// a process that has another monotonic clock, as in a container.
    pub(super) fn elapsed(self) -> u64 {
        match (self.uptime, Uptime::now()) {
            (Some([clock_id, start]), Some(now)) if now.clock_id == clock_id => {
                now.nanos.saturating_sub(start)
            }
            _ => self.start_time.elapsed().unwrap_or_default().as_nanos() as u64,
        }
    }
}

#[test]
fn setting_the_date_does_not_change_the_elapsed_time() {
    use std::time::Duration;
    let (started, day) = (Stopwatch::start(), Duration::from_secs(86_400));
    std::thread::sleep(Duration::from_millis(5));
    for start_time in [started.start_time + day, started.start_time - day] {
        let elapsed = Duration::from_nanos(Stopwatch { start_time, ..started }.elapsed());
        assert!((Duration::from_millis(1)..day).contains(&elapsed), "{elapsed:?}");
    }
}
