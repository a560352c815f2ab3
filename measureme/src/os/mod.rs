//! What the recorder needs from the operating system, and `std` does not offer.

pub(crate) mod exit;
pub(crate) mod file_lock;
pub(crate) mod fork;
pub(crate) mod library;
pub(crate) mod mapping;
pub(crate) mod own_file;
pub(crate) mod permissions;
pub(crate) mod reserve;
pub(crate) mod signals;
pub(crate) mod stderr;
pub(crate) mod thread;
pub(crate) mod thread_name;
pub(crate) mod uptime;
