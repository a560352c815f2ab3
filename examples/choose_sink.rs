//! Records the same work through each strategy, and shows what each cost.

use measureme::{Profiler, Strategy};
use std::time::Instant;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for strategy in [Strategy::Blocking, Strategy::Background, Strategy::Mapped] {
        let profiler = Profiler::builder()
            .strategy(strategy)
            .create(format!("target/{strategy}.mm_profdata"))?;
        let start = Instant::now();
        for _ in 0..200_000 {
            let _timer = profiler.scope("step");
        }
        let recording = start.elapsed();
        let stats = profiler.finish()?;
        println!(
            "{strategy:<10} recorded {} events in {recording:.1?}, finished in {:.1?}, waited {} times",
            stats.events,
            start.elapsed() - recording,
            stats.waits
        );
    }
    Ok(())
}
