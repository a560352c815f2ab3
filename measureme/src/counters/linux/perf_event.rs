//! One `perf` event of the calling thread, read from its register where the kernel allows that.
#![allow(unsafe_code)]

use super::arch;
use super::coverage::{Page, Sample};
use crate::counters::error::Cause;
use crate::os::fork::Process;
use memmap2::{MmapOptions, MmapRaw};
use perf_event_open_sys::bindings::{self as perf, perf_event_attr, perf_event_mmap_page};
use std::fs::File;
use std::io::{self, Read};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::sync::atomic::{Ordering, compiler_fence};

const CAP_USER_RDPMC: u64 = 1 << 2;

#[derive(Clone, Copy, Debug)]
pub(super) struct EventSpec {
    pub(super) source: u32,
    pub(super) config: u64,
}

/// An open event. It lives in a thread-local, because only the thread that opened it may read its
/// register.
pub(super) enum PerfEvent {
    /// The mapping keeps the event alive, so it needs no descriptor.
    Mapped(ControlPage),
    Open(File),
}

impl PerfEvent {
    pub(super) fn open(spec: EventSpec) -> Result<Self, Cause> {
        let file = open_descriptor(spec).map_err(Cause::Refused)?;
        if let Some(page) = ControlPage::if_register_is_readable(&file) {
            return Ok(Self::Mapped(page));
        }
        if !host_can_spare(file.as_raw_fd(), descriptor_limit()) {
            return Err(Cause::FewDescriptors);
        }
        Ok(Self::Open(file))
    }

    /// Reads the event. This must not be called in a forked child.
    pub(super) fn sample(&self) -> Option<Sample> {
        match self {
            Self::Mapped(page) => Some(page.sample()),
            Self::Open(file) => {
                // An event that has lost its hardware counter reads as an empty file.
                let mut words = [[0; 8]; 3];
                (&*file).read_exact(words.as_flattened_mut()).ok()?;
                let [count, enabled, running] = words.map(u64::from_ne_bytes);
                Some(Sample { count, running, enabled: Some(enabled) })
            }
        }
    }
}

/// Returns true if `descriptor` may stay open. Only those in the lowest quarter of the limit do,
/// however many threads record. The kernel hands out the lowest free number, so a host that is
/// short of them loses none.
fn host_can_spare(descriptor: RawFd, limit: u64) -> bool {
    (descriptor as u64) < limit / 4
}

fn descriptor_limit() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the call only fills `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) };
    limit.rlim_cur
}

fn open_descriptor(spec: EventSpec) -> io::Result<File> {
    let mut attr = perf_event_attr {
        size: size_of::<perf_event_attr>() as u32,
        type_: spec.source,
        config: spec.config,
        read_format: (perf::PERF_FORMAT_TOTAL_TIME_ENABLED | perf::PERF_FORMAT_TOTAL_TIME_RUNNING)
            .into(),
        ..Default::default()
    };
    attr.set_exclude_kernel(1);
    attr.set_exclude_hv(1);
    // The event has a hardware counter to itself, or else stops for good.
    attr.set_pinned(1);
    let [this_thread, any_cpu, no_group]: [libc::c_long; 3] = [0, -1, -1];
    let flags = libc::c_ulong::from(perf::PERF_FLAG_FD_CLOEXEC);
    // The crate's own function has x86's number for this call on every CPU.
    // SAFETY: `attr` is initialised, states its own size and outlives the call.
    let descriptor = unsafe {
        libc::syscall(
            libc::SYS_perf_event_open,
            &raw mut attr,
            this_thread,
            any_cpu,
            no_group,
            flags,
        )
    };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the kernel just made this descriptor, and nothing else owns it.
    Ok(unsafe { File::from_raw_fd(descriptor as RawFd) })
}

pub(super) struct ControlPage {
    mapping: ManuallyDrop<MmapRaw>,
    /// The kernel does not give a forked child the page.
    owner: Process,
}

macro_rules! load {
    ($page:expr, $($field:ident).+) => {{
        let page = $page.mapping.as_ptr().cast::<perf_event_mmap_page>();
        // SAFETY: the page is mapped while it lives in its own process, is aligned, and is as long
        // as the struct. The kernel changes it, hence the volatile read.
        unsafe { (&raw const (*page).$($field).+).read_volatile() }
    }};
}

impl ControlPage {
    /// Maps the event's control page, if the event can be read from its register. Mapping fails
    /// once the user's limit of locked memory is reached.
    fn if_register_is_readable(file: &File) -> Option<Self> {
        if !arch::READS_REGISTERS {
            return None;
        }
        let mapping = MmapOptions::new()
            .len(size_of::<perf_event_mmap_page>())
            .map_raw_read_only(file)
            .ok()?;
        let page = Self { mapping: ManuallyDrop::new(mapping), owner: Process::current() };
        page.grants_register().then_some(page)
    }

    fn grants_register(&self) -> bool {
        load!(self, __bindgen_anon_1.capabilities) & CAP_USER_RDPMC != 0
    }

    /// Follows the sequence lock that `perf_event_open(2)` describes. The kernel changes the page
    /// only while this thread does not run, so only the compiler has to be fenced.
    fn sample(&self) -> Sample {
        loop {
            let sequence = load!(self, lock);
            compiler_fence(Ordering::SeqCst);
            let page = Page {
                index: if self.grants_register() { load!(self, index) } else { 0 },
                offset: load!(self, offset),
                width: load!(self, pmc_width),
                enabled: load!(self, time_enabled),
                running: load!(self, time_running),
            };
            // SAFETY: the page grants the instruction and names the register.
            let sample = page.sample(|register| unsafe { arch::read_register(register) });
            compiler_fence(Ordering::SeqCst);
            if load!(self, lock) == sequence {
                return sample;
            }
        }
    }
}

impl Drop for ControlPage {
    fn drop(&mut self) {
        // In a forked child the page's address may belong to something else by now.
        if !self.owner.has_forked() {
            // SAFETY: the mapping is not used again.
            unsafe { ManuallyDrop::drop(&mut self.mapping) };
        }
    }
}

#[test]
fn three_quarters_of_the_descriptors_stay_the_hosts() {
    assert!(host_can_spare(255, 1024) && !host_can_spare(256, 1024));
    assert!(host_can_spare(RawFd::MAX, libc::RLIM_INFINITY) && !host_can_spare(3, 0));
}
