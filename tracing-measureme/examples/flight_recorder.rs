//! A Tokio service that always records, and saves a snapshot when a request is slow. To find the cause:
//!
//! ```sh
//! cargo run --example flight_recorder
//! mmprof events target/slow.mm_profdata --label request --slowest 3
//! ```

use measureme::Profiler;
use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::task::spawn_blocking;
use tracing::{Instrument, info_span};
use tracing_measureme::MeasuremeLayer;
use tracing_subscriber::prelude::*;

const CLIENTS: u64 = 50;
const REQUESTS: u64 = 25_000;
const SLOW: Duration = Duration::from_millis(200);
const ROUTES: [&str; 3] = ["/home", "/search", "/cart"];

async fn handle(user: u64) {
    tokio::time::sleep(Duration::from_millis(1)).instrument(info_span!("database")).await;
    // One user has a very large cart.
    if user == 24_602 {
        info_span!("price_cart", items = 90_000).in_scope(|| std::thread::sleep(SLOW));
    }
}

async fn client(first_user: u64, profiler: Arc<Profiler>) -> std::io::Result<()> {
    for user in (first_user..REQUESTS).step_by(CLIENTS as usize) {
        let (route, start) = (ROUTES[user as usize % ROUTES.len()], Instant::now());
        handle(user).instrument(info_span!("request", route, user)).await;
        if start.elapsed() >= SLOW {
            let profiler = Arc::clone(&profiler);
            let path =
                spawn_blocking(move || profiler.snapshot("target/slow.mm_profdata")).await??;
            println!("The request of user {user} was slow: see {}", path.display());
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let ring = Profiler::builder().keep_last(4 << 20).create("target/service.mm_profdata")?;
    let profiler = Arc::new(ring);
    tracing_subscriber::registry().with(MeasuremeLayer::new(Arc::clone(&profiler))).init();

    let runtime = tokio::runtime::Builder::new_multi_thread().enable_time().build()?;
    let start = |user| runtime.spawn(client(user, Arc::clone(&profiler)));
    for task in Vec::from_iter((0..CLIENTS).map(start)) {
        runtime.block_on(task)??;
    }
    profiler.finish()?;
    Ok(())
}
