//! Keeps the shared library that holds this code from being unloaded under the recorder's threads.
#![allow(unsafe_code)]

/// Makes the host's `dlclose` or `FreeLibrary` return at once and unload nothing.
///
/// This lasts until the process ends. Giving the reference back at the end of a recording could
/// unmap the caller's own code, as when the library finishes its profiler from an exit handler.
pub(crate) fn keep_code_loaded() {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    static IS_KEPT: AtomicBool = AtomicBool::new(false);
    if !IS_KEPT.swap(true, Relaxed) {
        pin((&raw const IS_KEPT).cast());
    }
}

type Address = *const std::ffi::c_void;

#[cfg(all(unix, not(any(miri, target_os = "emscripten", target_feature = "crt-static"))))]
fn pin(address: Address) {
    // SAFETY: zeros are a valid `Dl_info`, and `dladdr` only compares the address.
    let look_up = |address| unsafe {
        let mut object: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address, &mut object) != 0).then_some(object)
    };
    let Some(library) = look_up(address) else { return };
    // The program is never unloaded, and `dlopen` would search the disk for its name.
    #[cfg(target_os = "linux")]
    // SAFETY: the call only reads what the kernel has passed to the process.
    if look_up(unsafe { libc::getauxval(libc::AT_PHDR) } as Address)
        .is_some_and(|program| program.dli_fbase == library.dli_fbase)
    {
        return;
    }
    // SAFETY: the name is the loader's own, and with `RTLD_NOLOAD` the call runs no code.
    unsafe { libc::dlopen(library.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
}

#[cfg(all(windows, not(miri)))]
fn pin(address: Address) {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, address: Address, module: *mut Address) -> i32;
    }
    const PIN_BY_ADDRESS: u32 = 0b101;
    let mut module = std::ptr::null();
    // SAFETY: the address lies in this module, and the call writes only `module`.
    unsafe { GetModuleHandleExW(PIN_BY_ADDRESS, address, &mut module) };
}

#[cfg(any(
    miri,
    target_os = "emscripten",
    all(unix, target_feature = "crt-static"),
    not(any(unix, windows))
))]
fn pin(_address: Address) {}
