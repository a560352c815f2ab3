//! One `perf` event of the calling thread, read with `rdpmc` where the kernel allows it.
#![allow(unsafe_code)]

use crate::system::fork::Process;
use memmap2::{MmapOptions, MmapRaw};
use perf_event_open_sys::bindings::{PERF_FLAG_FD_CLOEXEC, perf_event_attr, perf_event_mmap_page};
use std::arch::asm;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::FromRawFd;
use std::sync::atomic::{Ordering, compiler_fence};

const PAGE_SIZE: usize = 4096;
const CAP_USER_RDPMC: u64 = 1 << 2;

#[derive(Clone, Copy, Debug)]
pub(super) struct EventSpec {
    pub(super) source: u32,
    pub(super) config: u64,
}

/// Lives in a thread-local, because only the thread that opened it may use `rdpmc`.
pub(super) struct PerfEvent {
    file: File,
    /// Absent when the user's limit of locked memory is reached.
    control_page: Option<MmapRaw>,
    /// The kernel does not give a forked child the control page, so every read checks for a fork.
    home: Process,
}

impl PerfEvent {
    pub(super) fn open(spec: EventSpec) -> io::Result<Self> {
        let mut attr = perf_event_attr {
            size: size_of::<perf_event_attr>() as u32,
            type_: spec.source,
            config: spec.config,
            ..Default::default()
        };
        attr.set_exclude_kernel(1);
        attr.set_exclude_hv(1);
        // An event that shares its hardware counter with others would silently count too little.
        attr.set_pinned(1);
        let (this_thread, any_cpu, no_group) = (0, -1, -1);
        // SAFETY: `attr` is initialised, states its own size and outlives the call.
        let fd = unsafe {
            perf_event_open_sys::perf_event_open(
                &mut attr,
                this_thread,
                any_cpu,
                no_group,
                PERF_FLAG_FD_CLOEXEC.into(),
            )
        };
        if fd < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the kernel just made this descriptor, and nothing else owns it.
        let file = unsafe { File::from_raw_fd(fd) };
        let control_page = MmapOptions::new().len(PAGE_SIZE).map_raw_read_only(&file).ok();
        Ok(Self { file, control_page, home: Process::current() })
    }

    pub(super) fn read(&self) -> Option<u64> {
        if self.home.has_forked() {
            return None;
        }
        self.read_in_user_space().or_else(|| {
            let mut count = [0; 8];
            (&self.file).read_exact(&mut count).ok()?;
            Some(u64::from_ne_bytes(count))
        })
    }

    /// Follows the sequence lock that `perf_event_open(2)` describes.
    fn read_in_user_space(&self) -> Option<u64> {
        let page = self.control_page.as_ref()?.as_ptr().cast::<perf_event_mmap_page>();
        macro_rules! load {
            ($($field:ident).+) => {
                // SAFETY: the page is mapped while `self` lives in this process, is aligned, and
                // is larger than the struct. The kernel changes it, hence the volatile read.
                unsafe { (&raw const (*page).$($field).+).read_volatile() }
            };
        }
        loop {
            let sequence = load!(lock);
            compiler_fence(Ordering::SeqCst);
            // Software events, and hardware ones that are not on a counter now, have index 0.
            let register = load!(index).checked_sub(1)?;
            if load!(__bindgen_anon_1.capabilities) & CAP_USER_RDPMC == 0 {
                return None;
            }
            let (offset, width) = (load!(offset), load!(pmc_width));
            let (low, high): (u32, u32);
            // SAFETY: the kernel grants `rdpmc` and names the register. The fences keep the
            // neighbouring instructions out of the count.
            unsafe {
                asm!(
                    "lfence", "rdpmc", "lfence",
                    in("ecx") register, lateout("eax") low, lateout("edx") high,
                    options(nostack, preserves_flags),
                );
            }
            compiler_fence(Ordering::SeqCst);
            if load!(lock) == sequence {
                return Some(full_count(offset, u64::from(high) << 32 | u64::from(low), width));
            }
        }
    }
}

/// The register holds a signed value of `width` bits, relative to the kernel's `offset`.
fn full_count(offset: i64, register: u64, width: u16) -> u64 {
    let unused_bits = 64_u32.saturating_sub(width.into());
    offset.wrapping_add((register as i64).wrapping_shl(unused_bits).wrapping_shr(unused_bits))
        as u64
}

impl Drop for PerfEvent {
    fn drop(&mut self) {
        if self.home.has_forked() {
            // In a forked child the page's address may belong to something else by now.
            std::mem::forget(self.control_page.take());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::full_count;

    #[test]
    fn the_register_is_sign_extended() {
        assert_eq!(full_count(1000, 5, 48), 1005);
        assert_eq!(full_count(1000, (1 << 48) - 5, 48), 995);
        assert_eq!(full_count(1000, 5, 64), 1005);
    }
}
