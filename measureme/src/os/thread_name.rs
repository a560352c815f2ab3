//! The operating system's name for the calling thread.
//!
//! `std` passes the names of its threads on to the system. Asking `std` itself can abort the host,
//! in an allocator and in a thread's last destructors, and nothing tells when it would.
#![allow(unsafe_code)]

pub(super) use platform::is_main_thread;

/// Longer names are truncated. Linux keeps only 15 bytes.
const CAPACITY: usize = 256;

/// A name that needs no allocation. It ends at the first zero.
pub(crate) struct ThreadName([u8; CAPACITY]);

impl ThreadName {
    /// Returns the calling thread's name, which is empty if it has none. As in `std`, the process's
    /// first thread is `main`.
    pub(crate) fn current() -> Self {
        let mut name = Self([0; CAPACITY]);
        if is_main_thread() {
            name.0[..4].copy_from_slice(b"main");
        } else {
            platform::read(&mut name.0);
        }
        name
    }

    /// Returns the name, without a last character that truncation has split.
    pub(crate) fn as_str(&self) -> &str {
        let bytes = self.0.split(|&byte| byte == 0).next().unwrap_or_default();
        bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid())
    }
}

/// Names one of the recorder's own threads, for debuggers and `top`.
#[cfg(unix)]
pub(super) fn set(name: &std::ffi::CStr) {
    #[cfg(all(any(target_os = "linux", target_os = "android"), not(miri)))]
    // SAFETY: the call reads the string up to its terminator.
    unsafe {
        libc::prctl(libc::PR_SET_NAME, name.as_ptr());
    }
    let _ = name;
}

#[cfg(all(any(target_os = "linux", target_os = "android"), not(miri)))]
mod platform {
    use super::CAPACITY;
    use std::io::Read;

    pub(crate) fn is_main_thread() -> bool {
        // SAFETY: neither call touches memory.
        unsafe { libc::syscall(libc::SYS_gettid) == libc::c_long::from(libc::getpid()) }
    }

    pub(super) fn read(name: &mut [u8; CAPACITY]) {
        // SAFETY: the call writes at most 16 bytes.
        unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
        // A thread that nobody has named has its creator's name, which most often is the program's.
        let mut program = [0; CAPACITY];
        if let Ok(len @ 1..) =
            std::fs::File::open("/proc/self/comm").and_then(|mut file| file.read(&mut program))
        {
            program[len - 1] = 0;
            if program == *name {
                name.fill(0);
            }
        }
    }
}

#[cfg(all(any(target_vendor = "apple", target_os = "freebsd"), not(miri)))]
mod platform {
    use super::CAPACITY;

    pub(crate) fn is_main_thread() -> bool {
        // SAFETY: the call touches no memory.
        unsafe { libc::pthread_main_np() == 1 }
    }

    pub(super) fn read(name: &mut [u8; CAPACITY]) {
        // SAFETY: the call writes no more bytes than it is told to.
        unsafe {
            libc::pthread_getname_np(libc::pthread_self(), name.as_mut_ptr().cast(), CAPACITY)
        };
    }
}

#[cfg(all(windows, not(miri)))]
mod platform {
    use super::CAPACITY;
    use std::ffi::{c_char, c_void};

    type GetThreadDescription = unsafe extern "system" fn(*mut c_void, *mut *mut u16) -> i32;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleA(name: *const c_char) -> *mut c_void;
        fn GetProcAddress(module: *mut c_void, name: *const c_char)
        -> Option<GetThreadDescription>;
        fn GetCurrentThread() -> *mut c_void;
        fn LocalFree(memory: *mut c_void) -> *mut c_void;
    }

    /// Returns false, since `std` has already named the main thread.
    pub(crate) fn is_main_thread() -> bool {
        false
    }

    pub(super) fn read(name: &mut [u8; CAPACITY]) {
        let mut wide = std::ptr::null_mut();
        // SAFETY: the function, which early releases of Windows 10 lack, has this signature. If it
        // succeeds, `wide` is a terminated string that is ours to free.
        unsafe {
            let module = GetModuleHandleA(c"kernel32".as_ptr());
            let get = GetProcAddress(module, c"GetThreadDescription".as_ptr());
            if get.is_some_and(|get| get(GetCurrentThread(), &mut wide) >= 0) {
                let units = (0..).map(|index| *wide.add(index)).take_while(|&unit| unit != 0);
                let mut rest = &mut name[..];
                for character in char::decode_utf16(units).flatten() {
                    let _ = std::io::Write::write_fmt(&mut rest, format_args!("{character}"));
                }
                LocalFree(wide.cast());
            }
        }
    }
}

#[cfg(any(
    miri,
    not(any(
        target_os = "linux",
        target_os = "android",
        target_vendor = "apple",
        target_os = "freebsd",
        windows
    ))
))]
mod platform {
    pub(crate) fn is_main_thread() -> bool {
        false
    }

    pub(super) fn read(_name: &mut [u8; super::CAPACITY]) {}
}
