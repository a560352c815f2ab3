//! Text that is safe to show.

/// Escapes each character that a terminal or browser would interpret instead of showing, as in `\n`
/// or `\u{202e}`.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if needs_escape(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

fn needs_escape(character: char) -> bool {
    match character {
        // Bidirectional text controls.
        '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' => {
            true
        }
        // Line and paragraph separators.
        '\u{2028}' | '\u{2029}' => true,
        // Not allowed in XML, and therefore in SVG.
        '\u{FFFE}' | '\u{FFFF}' => true,
        _ => character.is_control(),
    }
}

/// Truncates `cell` to `characters`, and appends an ellipsis if anything was removed.
#[doc(hidden)]
pub fn shortened(cell: String, characters: usize) -> String {
    match cell.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &cell[..end]),
        None => cell,
    }
}
