//! A job object, through which Windows counts the costs of a process and its children.
#![allow(unsafe_code)]

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::process::Child;
use std::ptr::{null, null_mut};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOBOBJECT_BASIC_ACCOUNTING_INFORMATION,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JOBOBJECTINFOCLASS, JobObjectBasicAccountingInformation,
    JobObjectExtendedLimitInformation, QueryInformationJobObject,
};

pub(crate) struct Job(OwnedHandle);

fn check(has_worked: bool) -> io::Result<()> {
    if has_worked { Ok(()) } else { Err(io::Error::last_os_error()) }
}

impl Job {
    /// Puts `child` in a new job. A compiler starts its linker long after this returns, so the job
    /// includes the linker.
    pub(crate) fn around(child: &Child) -> io::Result<Self> {
        // SAFETY: both arguments may be null.
        let handle = unsafe { CreateJobObjectW(null(), null()) };
        check(!handle.is_null())?;
        // SAFETY: the handle is new, and nothing else owns it.
        let job = Self(unsafe { OwnedHandle::from_raw_handle(handle) });
        // SAFETY: both handles are open.
        check(unsafe { AssignProcessToJobObject(handle, child.as_raw_handle()) } != 0)?;
        Ok(job)
    }

    /// Queries the job. `T` must be the plain-data structure that corresponds to `class`.
    fn query<T: Default>(&self, class: JOBOBJECTINFOCLASS) -> io::Result<T> {
        let (mut answer, len) = (T::default(), size_of::<T>() as u32);
        let (job, buffer) = (self.0.as_raw_handle(), (&raw mut answer).cast());
        // SAFETY: the handle is open, and the call writes at most `len` bytes to `answer`.
        check(unsafe { QueryInformationJobObject(job, class, buffer, len, null_mut()) } != 0)?;
        Ok(answer)
    }

    pub(super) fn cpu_time(&self) -> io::Result<u64> {
        let totals: JOBOBJECT_BASIC_ACCOUNTING_INFORMATION =
            self.query(JobObjectBasicAccountingInformation)?;
        Ok((totals.TotalUserTime + totals.TotalKernelTime).unsigned_abs() * 100)
    }

    pub(crate) fn page_faults(&self) -> io::Result<u64> {
        let totals: JOBOBJECT_BASIC_ACCOUNTING_INFORMATION =
            self.query(JobObjectBasicAccountingInformation)?;
        Ok(totals.TotalPageFaultCount.into())
    }

    pub(crate) fn peak_memory(&self) -> io::Result<u64> {
        let limits: JOBOBJECT_EXTENDED_LIMIT_INFORMATION =
            self.query(JobObjectExtendedLimitInformation)?;
        Ok(limits.PeakProcessMemoryUsed as u64)
    }
}
