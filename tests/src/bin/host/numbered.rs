//! Threads that record numbered intervals under the mapped sink or the ring, until they are killed.

use measureme::{EventId, EventIdBuilder, Profiler, Strategy, StringId};
use std::path::Path;
use std::sync::Barrier;
use std::sync::atomic::Ordering::Release;
use std::thread;
use tests::progress::{Progress, THREADS, label, thread_id};

pub fn record(page_size: usize) -> ! {
    let builder = Profiler::builder().with_env().unwrap();
    let profiler = &builder.page_size(page_size).create("run.mm_profdata").unwrap();
    let progress = &Progress::in_directory(Path::new("."));
    let kind = profiler.alloc_string("Task");
    let outer = EventId::from_label(profiler.alloc_string("outer"));
    let all_have_started = &Barrier::new(THREADS + 1);
    thread::scope(|scope| {
        for (thread, progress) in progress.threads().iter().enumerate() {
            scope.spawn(move || {
                let _outer =
                    profiler.start_recording_interval_event(kind, outer, thread_id(thread));
                all_have_started.wait();
                for number in 0.. {
                    let mut name = profiler.alloc_string(label(thread, number).as_str());
                    // A ring keeps only so many idle labels and virtual ids.
                    if profiler.strategy() == Strategy::Ring {
                        let id = EventIdBuilder::new(profiler).from_label_and_arg(kind, name);
                        name = id.to_string_id();
                    } else if number % 3 == 0 {
                        let id = StringId::new_virtual(number * THREADS as u64 + thread as u64);
                        profiler.map_virtual_to_concrete_string(id, name);
                        name = id;
                    }
                    let id = EventId::from_label(name);
                    let timer =
                        profiler.start_recording_interval_event(kind, id, thread_id(thread));
                    progress.started.store(number + 1, Release);
                    drop(timer);
                    progress.ended.store(number + 1, Release);
                }
            });
        }
        all_have_started.wait();
        println!("ready");
    });
    unreachable!("the threads never end");
}
