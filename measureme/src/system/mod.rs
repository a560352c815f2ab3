//! What the recorder needs from the operating system, and `std` does not offer.

pub(crate) mod exit;
pub(crate) mod fork;
pub(crate) mod mapping;
pub(crate) mod reserve;
pub(crate) mod stderr;
