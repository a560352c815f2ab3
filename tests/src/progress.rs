//! How far each thread of a child process has got, in a mapping that outlives the child.
#![allow(unsafe_code)]

use memmap2::MmapRaw;
use std::fs::File;
use std::path::Path;
use std::sync::atomic::AtomicU64;

pub const THREADS: usize = 6;

/// The numbers of calls that have returned.
#[repr(C, align(128))]
pub struct ThreadProgress {
    pub started: AtomicU64,
    pub ended: AtomicU64,
}

pub struct Progress(MmapRaw);

impl Progress {
    pub fn in_directory(directory: &Path) -> Self {
        let mut options = File::options();
        let file = options
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(directory.join("progress"))
            .unwrap();
        // Windows does not resize a file that the other process has mapped.
        if file.metadata().unwrap().len() == 0 {
            file.set_len(size_of::<[ThreadProgress; THREADS]>() as u64).unwrap();
        }
        Self(MmapRaw::map_raw(&file).unwrap())
    }

    pub fn threads(&self) -> &[ThreadProgress; THREADS] {
        // SAFETY: the mapping has this size, starts on a page boundary and holds only atomics.
        unsafe { &*self.0.as_ptr().cast() }
    }
}

/// Two pairs of the threads share a buffer.
pub fn thread_id(thread: usize) -> u32 {
    [1, 2, 3, 4, 65, 66][thread]
}

/// Now and then it is longer than a small page.
pub fn label(thread: usize, number: u64) -> String {
    let padding = if number % 97 == 96 { 1500 } else { number as usize % 7 };
    format!("{thread} {number} {}", "x".repeat(padding))
}
