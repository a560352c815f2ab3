//! Profiles a small Tokio program. To see the result:
//!
//! ```sh
//! MEASUREME_PROFILE_DIR=target/tokio cargo run --example tokio
//! mmprof summarize target/tokio --percentiles
//! mmprof export target/tokio --format perfetto -o tokio.pftrace
//! ```

use std::error::Error;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use tracing::{Instrument, info, info_span};
use tracing_measureme::MeasuremeLayer;
use tracing_subscriber::prelude::*;

static IN_FLIGHT: AtomicU64 = AtomicU64::new(0);

fn note_in_flight(count: u64) {
    if let Some(profiler) = measureme::global() {
        profiler.gauge("requests in flight", count);
    }
}

async fn serve(user: u64) -> usize {
    note_in_flight(IN_FLIGHT.fetch_add(1, Relaxed) + 1);
    let lookup = tokio::time::sleep(Duration::from_millis(1 + user % 7));
    lookup.instrument(info_span!("database")).await;
    let render = || (0..user * 200).map(|row| format!("<li>{row}</li>")).collect::<String>();
    let page = info_span!("render").in_scope(render);
    info!(bytes = page.len(), "sent");
    note_in_flight(IN_FLIGHT.fetch_sub(1, Relaxed) - 1);
    page.len()
}

fn main() -> Result<(), Box<dyn Error>> {
    tracing_subscriber::registry().with(measureme::global().map(MeasuremeLayer::new)).init();

    let runtime = tokio::runtime::Builder::new_multi_thread().enable_time().build()?;
    let start = |user| runtime.spawn(serve(user).instrument(info_span!("request", user)));
    let mut bytes = 0;
    for task in Vec::from_iter((0..50).map(start)) {
        bytes += runtime.block_on(task)?;
    }
    println!("Served {bytes} bytes");
    Ok(())
}
