//! Redacts the arguments of rustc's events, most of which are query keys in `Debug` form.
//!
//! Names, punctuation and relative paths stay. So do the numbers that are part of a name or a
//! position. Any other number, and all quoted text, is a value from the program and becomes `_`.

use analyzeme::unstable::{is_absolute, without_directories};
use measureme::format::ids::SEPARATOR_BYTE;
use std::ops::Range;
use std::path::Path;

const BLANK: &[u8] = b"_";

/// The bytes of a name, a number or a path without spaces.
static IS_IN_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([true; 256], 0_u8);
    while byte < 0x80 {
        table[byte as usize] = byte.is_ascii_alphanumeric()
            || matches!(byte, b'_' | b'.' | b':' | b'/' | b'\\' | b'-' | b'+' | b'#' | b'^' | b'?');
        byte += 1;
    }
    table
};

/// Returns `text` redacted, or `None` if it needs no change. The result is never longer. A path
/// under `root` becomes relative to it.
pub(crate) fn key(text: &[u8], root: Option<&Path>) -> Option<Vec<u8>> {
    let mut edited = Edited { text, out: Vec::new(), copied: 0 };
    let mut at = 0;
    while let Some(&byte) = text.get(at) {
        at = match byte {
            b'"' => edited.quoted(at),
            b'\'' => edited.character(at),
            _ if !IS_IN_WORD[usize::from(byte)] => at + 1,
            _ => {
                let len = text[at..].iter().position(|&it| !IS_IN_WORD[usize::from(it)]);
                let word = at..len.map_or(text.len(), |len| at + len);
                match &text[word.clone()] {
                    [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => edited.number(word),
                    // This gives the index of a type parameter, as in `impl Fn()/#0`.
                    [b'/', b'#', ..] => word.end,
                    path @ [_, _, ..] if is_absolute(path) => edited.path(at, root),
                    _ => word.end,
                }
            }
        };
    }
    let Edited { mut out, copied, .. } = edited;
    (copied > 0).then(|| {
        out.extend_from_slice(&text[copied..]);
        out
    })
}

/// Like [`key`], but redacts a string in place.
pub(crate) fn key_in(text: &mut String) {
    if let Some(redacted) = key(text.as_bytes(), None) {
        *text = String::from_utf8_lossy(&redacted).into_owned();
    }
}

/// A text and its redacted copy, which is made only once something changes. Each method handles
/// one token, and returns where that ends.
struct Edited<'a> {
    text: &'a [u8],
    out: Vec<u8>,
    /// How much of `text` is accounted for in `out`.
    copied: usize,
}

impl Edited<'_> {
    fn replace(&mut self, range: Range<usize>, new: &[u8]) {
        if new.len() <= range.len() && self.text[range.clone()] != *new {
            self.out.extend_from_slice(&self.text[self.copied..range.start]);
            self.out.extend_from_slice(new);
            self.copied = range.end;
        }
    }

    /// Returns the position of the first `quote` from `start` on that is not escaped.
    fn closing(&self, start: usize, quote: u8) -> usize {
        let mut at = start;
        while self.text.get(at).is_some_and(|&byte| byte != quote) {
            at += if self.text[at] == b'\\' { 2 } else { 1 };
        }
        at.min(self.text.len())
    }

    fn quoted(&mut self, start: usize) -> usize {
        let end = self.closing(start + 1, b'"');
        if !self.text[..start].ends_with(b"extern ") {
            self.replace(start + 1..end, BLANK);
        }
        end + 1
    }

    /// Handles an apostrophe, which starts a character or a lifetime.
    fn character(&mut self, start: usize) -> usize {
        let end = match self.text.get(start + 1) {
            Some(b'\\') => self.closing(start + 1, b'\''),
            Some(first) => start + 1 + (first.leading_ones() as usize).max(1),
            None => start,
        };
        if end == start || self.text.get(end) != Some(&b'\'') {
            return start + 1;
        }
        self.replace(start + 1..end, BLANK);
        end + 1
    }

    fn number(&mut self, word: Range<usize>) -> usize {
        let (before, number) = (&self.text[..word.start], &self.text[word.clone()]);
        // Such as `0:15` in a `DefId`, `3:20` in a span, or a path.
        let is_position =
            number.windows(2).any(|it| matches!(it, [b':', b'0'..=b'9'] | [b'/' | b'\\', _]));
        let is_untyped = || !number.contains(&b'_');
        // A crate's hash or a disambiguator, whose name may be a string of its own.
        let follows_name = || match before {
            [.., name, b'['] => {
                name.is_ascii_alphanumeric() || matches!(name, b'_' | b'}' | 0x80..)
            }
            _ => before == b"[",
        };
        let is_length = || before.ends_with(b"; ") || number.ends_with(b"usize");
        // Such as the size of a codegen unit, or its name.
        let is_outside_key = || !self.text.iter().any(|byte| b"([{<".contains(byte));
        let is_kept = is_position
            || (follows_name() && is_untyped() && self.text.get(word.end) == Some(&b']'))
            || is_length()
            || (is_untyped() && is_outside_key());
        if !is_kept {
            self.replace(word.clone(), BLANK);
        }
        word.end
    }

    /// Handles an absolute path, which may have spaces. It ends at its line or with the argument.
    fn path(&mut self, start: usize, root: Option<&Path>) -> usize {
        let ends_path = |at: &usize| match &self.text[*at..] {
            [b':', line @ ..] => {
                let digits = line.iter().take_while(|it| it.is_ascii_digit()).count();
                digits > 0 && line.get(digits) == Some(&b':')
            }
            rest => rest.starts_with(SEPARATOR_BYTE.as_bytes()),
        };
        let end = (start..self.text.len()).find(ends_path).unwrap_or(self.text.len());
        let path = String::from_utf8_lossy(&self.text[start..end]);
        let relative = root.and_then(|root| Path::new(&*path).strip_prefix(root).ok()?.to_str());
        let short = relative.map_or_else(|| without_directories(&path), Into::into);
        self.replace(start..end, short.as_bytes());
        end
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redacted(text: &str) -> Option<String> {
        key(text.as_bytes(), Some("/work".as_ref())).map(|it| String::from_utf8(it).unwrap())
    }

    #[test]
    fn values_go() {
        for (text, expected) in [
            (
                r#"Input { lit: Str("a\"b]) \\", Cooked), ty: &'{erased} str }"#,
                r#"Input { lit: Str("_", Cooked), ty: &'{erased} str }"#,
            ),
            (
                "ByteStr([77, 65], Cooked) ByteStr([7], Cooked)",
                "ByteStr([_, _], Cooked) ByteStr([_], Cooked)",
            ),
            ("Branch([77_u8, -5_i32, 1.5_f32]) Leaf(0x4d)", "Branch([_, _, _]) Leaf(_)"),
            (r#"(Char('Я'), '"', '\'', '\u{1b}', 'a)"#, "(Char('_'), '_', '_', '_', 'a)"),
            ("Int(Pu128(1234), Unsuffixed)", "Int(Pu128(_), Unsuffixed)"),
            ("77_u8", "_"),
            ("Str(\"truncat", "Str(\"_"),
            (
                "<{closure@/home/a b/2 c/o.rs:1:22: 1:29} as Fn<(u8,)>>",
                "<{closure@.../o.rs:1:22: 1:29} as Fn<(u8,)>>",
            ),
            ("sql!\x1EC:\\Users\\ann\\a.rs:1:2: 3:4", "sql!\x1E.../a.rs:1:2: 3:4"),
            ("/work/target/gen.rs:1:2: 3:4\x1E/home/ann/x", "target/gen.rs:1:2: 3:4\x1E.../x"),
        ] {
            assert_eq!(redacted(text).as_deref(), Some(expected));
            assert_eq!(redacted(expected), None);
        }
    }

    #[test]
    fn names_and_positions_stay() {
        for text in [
            "Instance { def: Item(DefId(0:15 ~ s[0a08]::{impl#0}::f)), args: [[u8; 4], 8_usize, T/#0] }",
            "a::{{closure}}[3]::é[1]",
            "[2]",
            "[impl FnMut(&str) -> Option<usize>/#1, DefId(0:9 ~ a[4404]::b::'_#3)]",
            "my 2nd crate/src/it's.rs:11:10: 11:19",
            "{closure@2nd/src/a.rs:1:2: 1:5} for<'a, 'b> extern \"C\" fn(&'a ^0)",
            "codegen_module\x1E3x9k2\x1E1234",
        ] {
            assert_eq!(redacted(text), None);
        }
    }

    #[test]
    fn any_text_stays_utf8_and_gets_no_longer() {
        let pieces = ["\"", "'", "\\", "/", "é", "7", ":", " ", "[", "]", "a", "\x1E", "C:/", "-"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let len = random.usize(..12);
            let text = String::from_iter((0..len).map(|_| random.choice(pieces).unwrap()));
            assert!(redacted(&text).is_none_or(|it| it.len() <= text.len()), "{text}");
        }
    }
}
