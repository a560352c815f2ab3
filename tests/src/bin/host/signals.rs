//! A server that records, goes quiet, and meets a signal.
#![allow(unsafe_code)]

use measureme::Profiler;
use std::time::Duration;

/// Blocks `SIGTERM` after the profiler has started, sends it, and waits for it.
pub fn wait_for_own_signal(profiler: &Profiler) {
    drop(profiler.scope("request"));
    // SAFETY: the calls touch only the set and the number.
    let received = unsafe {
        let (mut set, mut received) = (std::mem::zeroed(), 0);
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, libc::SIGTERM);
        libc::pthread_sigmask(libc::SIG_BLOCK, &set, std::ptr::null_mut());
        libc::kill(libc::getpid(), libc::SIGTERM);
        std::thread::sleep(Duration::from_millis(100));
        libc::sigwait(&set, &mut received);
        received
    };
    assert_eq!(received, libc::SIGTERM);
}

/// Writes to a closed pipe as a C program would, which does not ignore `SIGPIPE`.
pub fn write_to_a_closed_pipe() {
    // SAFETY: it only restores the default action.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let (reader, writer) = std::io::pipe().unwrap();
    let profiler = Profiler::builder().with_env().unwrap().write_to(writer).unwrap();
    drop(reader);
    (0..100_000).for_each(|_| drop(profiler.scope("flood")));
    assert_eq!(profiler.finish().unwrap_err().io_error().kind(), std::io::ErrorKind::BrokenPipe);
}

/// Records through a time in which no file can grow, and then waits to be killed or finishes.
pub fn outlast_a_full_disk(ending: &str, profiler: &Profiler) {
    let limit_files_to = |bytes| {
        let limit = libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: the call only reads the limit.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) }, 0);
    };
    (0..1000).for_each(|_| drop(profiler.scope("before")));
    profiler.flush().unwrap();
    limit_files_to(100_000);
    (0..300_000).for_each(|_| drop(profiler.scope("during")));
    drop(profiler.scope("first seen in the gap"));
    profiler.flush().unwrap_err();
    limit_files_to(libc::RLIM_INFINITY);
    // Nothing asks for another try, so the recorder has to make one.
    let size = || profiler.path().unwrap().metadata().unwrap().len();
    let mut tries = 0;
    while size() < 8 << 20 {
        std::thread::sleep(Duration::from_millis(5));
        if profiler.strategy() != measureme::Strategy::Background {
            profiler.mark("try");
            tries += 1;
        }
    }
    (0..20_000).for_each(|_| drop(profiler.scope("first seen in the gap")));
    if ending == "finish" {
        profiler.finish().unwrap_err();
        return println!("{tries}");
    }
    if profiler.strategy() != measureme::Strategy::Mapped {
        profiler.flush().unwrap_err();
    }
    std::fs::write("tries", tries.to_string()).unwrap();
    println!("ready");
    crate::deaths::hang();
}
