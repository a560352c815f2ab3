//! The separator within an event id's text, and the placeholders for a text that cannot be read.

use crate::finding::FindingKind;
use measureme::format::ids::SEPARATOR_BYTE;
use std::borrow::Cow;

#[doc(hidden)]
pub const UNKNOWN: &str = "<unknown>";
pub(crate) const INVALID: &str = "<invalid>";
pub(crate) const SEPARATOR: u8 = SEPARATOR_BYTE.as_bytes()[0];

/// Why a string has no text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Unwritten = 1,
    Invalid = 2,
    Oversize = 3,
}

impl Fault {
    /// The inverse of `as u32`, on the two lowest bits.
    #[inline(always)]
    pub(super) fn from_bits(bits: u32) -> Option<Self> {
        if bits & 3 == 0 { None } else { Some(Self::from_nonzero_bits(bits)) }
    }

    #[cold]
    #[inline(never)]
    fn from_nonzero_bits(bits: u32) -> Self {
        match bits & 3 {
            1 => Self::Unwritten,
            2 => Self::Invalid,
            _ => Self::Oversize,
        }
    }

    pub(crate) fn placeholder(self) -> &'static str {
        if self == Self::Unwritten { UNKNOWN } else { INVALID }
    }

    pub(crate) fn finding(self) -> FindingKind {
        match self {
            Self::Unwritten => FindingKind::UnwrittenStrings,
            Self::Invalid => FindingKind::InvalidStrings,
            Self::Oversize => FindingKind::OversizeStrings,
        }
    }
}

pub(crate) fn or_placeholder(text: Result<Cow<'_, str>, Fault>) -> Cow<'_, str> {
    text.unwrap_or_else(|fault| Cow::Borrowed(fault.placeholder()))
}

/// Returns the first argument in an event id's full text.
pub(crate) fn first_argument(text: &str) -> Option<&str> {
    Some(up_to_separator(&text[memchr::memchr(SEPARATOR, text.as_bytes())? + 1..]))
}

pub(crate) fn up_to_separator(text: &str) -> &str {
    &text[..memchr::memchr(SEPARATOR, text.as_bytes()).unwrap_or(text.len())]
}
