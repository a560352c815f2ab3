//! Text that is safe to show.

/// `text` with an escape, such as `\n` or `\u{202e}`, for each character that a terminal or a page
/// would act on instead of showing.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if acts_on_its_display(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

fn acts_on_its_display(character: char) -> bool {
    match character {
        // They change the direction of the text around them.
        '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' => {
            true
        }
        // They end a line.
        '\u{2028}' | '\u{2029}' => true,
        // XML, and so SVG, cannot hold them.
        '\u{FFFE}' | '\u{FFFF}' => true,
        _ => character.is_control(),
    }
}

/// Truncates `cell` to this many characters, and marks that with an ellipsis.
#[doc(hidden)]
pub fn shortened(cell: String, characters: usize) -> String {
    match cell.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &cell[..end]),
        None => cell,
    }
}
