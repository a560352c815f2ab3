//! The bytes of a profile, and what they were made from.

use super::map::Bytes;
use crate::compression::Compression;
use std::sync::Arc;

pub(crate) struct Source {
    pub(crate) bytes: Arc<Bytes>,
    pub(crate) compression: Option<Compression>,
    /// The compressed data is truncated after `bytes`.
    pub(crate) is_partial: bool,
    /// The size of the ring that `bytes` are a snapshot of.
    pub(crate) ring_bytes: Option<u64>,
    pub(crate) is_running: bool,
}

impl Source {
    pub(crate) fn plain(bytes: impl Into<Arc<Bytes>>) -> Self {
        Self {
            bytes: bytes.into(),
            compression: None,
            is_partial: false,
            ring_bytes: None,
            is_running: false,
        }
    }
}
