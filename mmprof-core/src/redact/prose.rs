//! Removes this machine's directories from a sentence, a name or a path.

use analyzeme::unstable::{is_absolute, without_directories};

/// Shortens each absolute path. One starts a word, and goes on to a backtick or the end.
pub(crate) fn paths_in(text: &mut String) {
    let shorten = |part: &str| {
        let mut starts = [0].into_iter().chain(part.match_indices(' ').map(|(at, _)| at + 1));
        let start = starts.find(|&at| is_absolute(&part.as_bytes()[at..])).unwrap_or(part.len());
        [&part[..start], &without_directories(&part[start..])].concat()
    };
    if text.contains(['/', '\\']) {
        *text = Vec::from_iter(text.split('`').map(shorten)).join("`");
    }
}

#[test]
fn only_absolute_paths_change() {
    for (text, expected) in [
        ("the file `/home/a b/c.rs` has changed", "the file `.../c.rs` has changed"),
        (r"sql! at C:\Users\ann\lib.rs:3", "sql! at .../lib.rs:3"),
        ("/h/.cargo/registry/src/index.crates.io-19/syn-2.0.1/src/a.rs", ".../syn-2.0.1/src/a.rs"),
        ("`src/a.rs`, ../b.rs", "`src/a.rs`, ../b.rs"),
    ] {
        let mut text = text.to_owned();
        paths_in(&mut text);
        assert_eq!(text, expected);
    }
}
