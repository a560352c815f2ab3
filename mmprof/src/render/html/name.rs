//! Formats names for the page.

use crate::text::{printable, shortened};

const MAX_NAME_CHARS: usize = 200;

pub(super) fn shown(name: &str) -> String {
    shortened(printable(name), MAX_NAME_CHARS)
}
