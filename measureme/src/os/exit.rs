//! The end of the process.
//!
//! The C library's handlers run while the other threads still do. On Windows, `process::exit` skips
//! those. It first stops every other thread wherever it is, with whatever it holds, and then calls
//! each module under the loader's lock, where no new thread can start.
#![allow(unsafe_code)]

/// Registers `handler` to run when `main` returns or the process calls `exit`. Returns false if
/// that failed.
#[cfg(any(unix, windows))]
pub(crate) fn run_at_exit(handler: extern "C" fn()) -> bool {
    // SAFETY: the handler is a safe function, and the C library runs it before it unloads its code.
    unsafe { libc::atexit(handler) == 0 }
}

#[cfg(not(any(unix, windows)))]
pub(crate) fn run_at_exit(_handler: extern "C" fn()) -> bool {
    false
}

/// Registers `handler` to run if the main thread ends while the process continues. Does nothing on
/// other threads.
#[cfg(unix)]
pub(crate) fn run_at_end_of_main_thread(handler: extern "C" fn(*mut std::ffi::c_void)) {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
    static REGISTERED_IN: AtomicU32 = AtomicU32::new(0);
    let process = std::process::id();
    if super::thread_name::is_main_thread() && REGISTERED_IN.swap(process, Relaxed) != process {
        let mut key = 0;
        // SAFETY: the handler is a safe function, and the value only has to differ from null.
        unsafe {
            if libc::pthread_key_create(&mut key, Some(handler)) == 0 {
                libc::pthread_setspecific(key, std::ptr::dangling());
            }
        }
    }
}

#[cfg(not(unix))]
pub(crate) fn run_at_end_of_main_thread(_handler: extern "C" fn(*mut std::ffi::c_void)) {}

#[cfg_attr(measureme_loom, allow(unused_imports))]
pub(crate) use platform::{is_last_thread, run_at_unload};

#[cfg(all(windows, not(miri)))]
mod platform {
    use std::ffi::c_void;
    use std::sync::OnceLock;

    #[cfg_attr(not(target_env = "msvc"), link(name = "ntdll"))]
    #[cfg_attr(
        all(target_env = "msvc", not(target_arch = "x86")),
        link(name = "ntdll", kind = "raw-dylib")
    )]
    #[cfg_attr(
        all(target_env = "msvc", target_arch = "x86"),
        link(name = "ntdll", kind = "raw-dylib", import_name_type = "undecorated")
    )]
    // SAFETY: the function takes nothing, and only reads a flag of the loader's.
    unsafe extern "system" {
        safe fn RtlDllShutdownInProgress() -> u8;
    }

    /// Returns true if the exit has stopped every other thread.
    pub(crate) fn is_last_thread() -> bool {
        RtlDllShutdownInProgress() != 0
    }

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn FlsAlloc(at_end: extern "system" fn(*const c_void)) -> u32;
        fn FlsSetValue(index: u32, value: *const c_void) -> i32;
        fn FlsFree(index: u32) -> i32;
    }

    struct Hooks {
        handler: fn(),
        /// If there was no free one, the calls that take it fail.
        fiber_slot: u32,
    }

    static HOOKS: OnceLock<Hooks> = OnceLock::new();

    /// Registers `handler` to run under the loader's lock, when the process ends or this code is
    /// unloaded.
    ///
    /// If the calling thread is the one that exits, a fiber-local value makes it run early, before
    /// any library shuts down. Otherwise the loader's callback runs it, which Wine does only for a
    /// DLL.
    pub(crate) fn run_at_unload(handler: fn()) {
        // The linker keeps the callback only if something refers to it.
        let callback = std::hint::black_box(&CALLBACK);
        // SAFETY: `on_loader_event` frees the slot before the function's code is unloaded.
        let new_slot = || unsafe { FlsAlloc(on_thread_end) };
        let hooks = HOOKS.get_or_init(|| Hooks { handler, fiber_slot: new_slot() });
        // SAFETY: the value only has to differ from null, and is never read.
        unsafe { FlsSetValue(hooks.fiber_slot, std::ptr::from_ref(callback).cast()) };
    }

    extern "system" fn on_thread_end(_value: *const c_void) {
        if let Some(hooks) = HOOKS.get().filter(|_| is_last_thread()) {
            (hooks.handler)();
        }
    }

    // SAFETY: the loader calls each pointer in these sections, in the order of their names, with
    // this signature. `std` drops thread-locals from `XLB`, so a profiler in one is finished first.
    #[unsafe(link_section = ".CRT$XLY")]
    #[used]
    static CALLBACK: extern "system" fn(*mut c_void, u32, *mut c_void) = on_loader_event;

    extern "system" fn on_loader_event(_module: *mut c_void, reason: u32, _: *mut c_void) {
        const PROCESS_DETACH: u32 = 0;
        if let Some(hooks) = HOOKS.get().filter(|_| reason == PROCESS_DETACH) {
            (hooks.handler)();
            if !is_last_thread() {
                // SAFETY: the slot is ours, and this is the last of our code that runs.
                unsafe { FlsFree(hooks.fiber_slot) };
            }
        }
    }
}

#[cfg(not(all(windows, not(miri))))]
mod platform {
    #[inline(always)]
    pub(crate) fn is_last_thread() -> bool {
        false
    }

    pub(crate) fn run_at_unload(_handler: fn()) {}
}
