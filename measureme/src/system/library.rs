//! Keeps the shared library that holds this code loaded while a recording needs it.
#![allow(unsafe_code)]

/// A reference to the library, counted like that of the host's `dlopen`. While it exists, the
/// host's `dlclose` returns at once and unloads nothing. Only [`Self::release`] gives it up.
///
/// Windows has `keep_code_loaded` instead.
pub(crate) struct LibraryReference(#[cfg_attr(not(unix), allow(dead_code))] Handle);

type Handle = Option<std::ptr::NonNull<std::ffi::c_void>>;

// SAFETY: the loader takes a handle back from any thread.
unsafe impl Send for LibraryReference {}

#[cfg(all(unix, not(any(miri, target_os = "emscripten", target_feature = "crt-static"))))]
impl LibraryReference {
    pub(crate) fn acquire() -> Self {
        static IN_THIS_LIBRARY: u8 = 0;
        // SAFETY: zeros are a valid `Dl_info`, and its name is used only if `dladdr` has set it.
        // With `RTLD_NOLOAD`, `dlopen` runs no code.
        unsafe {
            let mut library: libc::Dl_info = std::mem::zeroed();
            if libc::dladdr((&raw const IN_THIS_LIBRARY).cast(), &mut library) == 0
                || is_the_program(&library)
            {
                return Self(None);
            }
            let handle = libc::dlopen(library.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            Self(std::ptr::NonNull::new(handle))
        }
    }

    /// Call this only once the recorder's threads have ended, and on behalf of a caller: its own
    /// reference is then what keeps this code loaded.
    pub(crate) fn release(self) {
        if let Some(handle) = self.0 {
            // SAFETY: the handle is from `dlopen`, and is closed once.
            unsafe { libc::dlclose(handle.as_ptr()) };
        }
    }
}

/// The program is never unloaded, and `dlopen` would search the disk for its name.
#[cfg(all(unix, not(any(miri, target_os = "emscripten", target_feature = "crt-static"))))]
fn is_the_program(library: &libc::Dl_info) -> bool {
    #[cfg(target_os = "linux")]
    // SAFETY: zeros are a valid `Dl_info`, and `dladdr` only compares the address.
    unsafe {
        let mut program: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(libc::getauxval(libc::AT_PHDR) as *const _, &mut program);
        program.dli_fbase == library.dli_fbase
    }
    #[cfg(not(target_os = "linux"))]
    library.dli_fname.is_null()
}

#[cfg(not(all(unix, not(any(miri, target_os = "emscripten", target_feature = "crt-static")))))]
impl LibraryReference {
    pub(crate) fn acquire() -> Self {
        Self(None)
    }

    pub(crate) fn release(self) {}
}
