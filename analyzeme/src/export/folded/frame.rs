//! Interned frames, and their text.

use crate::export::printable;
use crate::strings::Interner;
use std::num::NonZeroU32;

/// Escapes `frame` as [`FoldedStacks`](super::FoldedStacks) does.
pub fn frame_text(frame: &str) -> String {
    unambiguous(escaped(frame))
}

fn escaped(text: &str) -> String {
    printable(text).replace(';', "；")
}

/// Escapes a trailing number, which flame graph tools would read as a count, and quotes a blank
/// frame, which they would drop.
fn unambiguous(frame: String) -> String {
    let is_number = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    match frame.rsplit_once(' ') {
        _ if frame.trim().is_empty() => format!("\"{frame}\""),
        Some((before, last)) if is_number(last) => format!("{before}\u{A0}{last}"),
        _ => frame,
    }
}

/// The number of an interned text that has no `;`. It starts at 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Text(NonZeroU32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Ending {
    Plain,
    NeverEnded,
    /// The name is already a complete, escaped frame.
    Folded,
}

/// A frame as interned parts. Few frames are ever written, so their text is built only then.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Frame {
    pub(super) name: Text,
    pub(super) item: Option<Text>,
    pub(super) ending: Ending,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Texts(Interner);

impl Texts {
    pub(super) fn add(&mut self, text: &str) -> Text {
        let number = self.0.find(text).unwrap_or_else(|| self.0.push(text));
        Text(NonZeroU32::MIN.saturating_add(number))
    }

    pub(super) fn add_escaped(&mut self, text: &str) -> Text {
        self.add(&escaped(text))
    }

    /// Converts `frame` from the numbers of `other` to the numbers of this table.
    pub(super) fn import(&mut self, frame: Frame, other: &Self) -> Frame {
        let name = self.add(other.get(frame.name));
        Frame { name, item: frame.item.map(|item| self.add(other.get(item))), ..frame }
    }

    pub(super) fn get(&self, text: Text) -> &str {
        self.0.text(text.0.get() - 1)
    }

    pub(super) fn len_of(&self, frame: Frame) -> usize {
        self.get(frame.name).len() + frame.item.map_or(0, |item| self.get(item).len())
    }

    pub(super) fn render(&self, frame: Frame) -> String {
        let mut text = self.get(frame.name).to_owned();
        if let Some(item) = frame.item {
            text.extend([" ", self.get(item)]);
        }
        match frame.ending {
            Ending::Plain => unambiguous(text),
            Ending::NeverEnded => text + " (never ended)",
            Ending::Folded => text,
        }
    }
}
