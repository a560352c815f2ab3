//! Redacts cargo's command line.

use super::digest::digest;
use analyzeme::unstable::without_directories;
use std::collections::BTreeSet;

/// Stands for one or more words that are withheld.
const GAP: &str = "...";

/// The subcommands whose flags are cargo's. Any other may pass its arguments on to a program.
const SUBCOMMANDS: [&str; 17] = [
    "b", "bench", "build", "c", "check", "clippy", "d", "doc", "fix", "install", "nextest", "r",
    "run", "rustc", "rustdoc", "t", "test",
];

const SWITCHES: [&str; 26] = [
    "--all",
    "--all-features",
    "--all-targets",
    "--benches",
    "--bins",
    "--doc",
    "--document-private-items",
    "--examples",
    "--frozen",
    "--keep-going",
    "--lib",
    "--locked",
    "--no-default-features",
    "--no-deps",
    "--no-fail-fast",
    "--no-run",
    "--offline",
    "--quiet",
    "--release",
    "--tests",
    "--verbose",
    "--workspace",
    "-q",
    "-r",
    "-v",
    "-vv",
];

/// The flags whose value selects what is built, or how it is shown.
const SELECTING: [&str; 17] = [
    "--bench",
    "--bin",
    "--color",
    "--crate-type",
    "--example",
    "--exclude",
    "--features",
    "--jobs",
    "--manifest-path",
    "--message-format",
    "--package",
    "--profile",
    "--target",
    "--test",
    "-F",
    "-j",
    "-p",
];

/// The flags whose value can change the build, and can hold anything.
const DIGESTED: [&str; 2] = ["--config", "-Z"];

/// Returns what may be kept of a command line, whose first word is `cargo`.
pub(crate) fn cargo_command<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    split(words).kept.join(" ")
}

/// Returns a digest of the words that [`cargo_command`] leaves out, unless they are all flags.
pub(crate) fn withheld_digest<'a>(words: impl IntoIterator<Item = &'a str>) -> Option<String> {
    Some(split(words).withheld).filter(|it| !it.is_empty()).map(digest)
}

struct Split<'a> {
    kept: Vec<String>,
    withheld: Vec<&'a str>,
}

fn split<'a>(words: impl IntoIterator<Item = &'a str>) -> Split<'a> {
    let (mut words, mut withheld) = (words.into_iter().peekable(), Vec::new());
    let mut kept = Vec::from_iter(words.next().map(String::from));
    let mut subcommand = None;
    while let Some(word) = words.next() {
        let (flag, joined) = match word.split_at_checked(2) {
            Some(("--", _)) => word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b))),
            Some((short, value)) if short.starts_with('-') && !value.is_empty() => {
                (short, Some(value.trim_start_matches('=')))
            }
            _ => (word, None),
        };
        let mut value = || joined.or_else(|| words.next()).unwrap_or_default();
        if SWITCHES.contains(&word) || (subcommand == Some("nextest") && word == "run") {
            kept.push(word.to_owned());
        } else if SELECTING.contains(&flag) {
            kept.extend([flag.to_owned(), selection(value())]);
        } else if DIGESTED.contains(&flag) {
            kept.extend([flag.to_owned(), digest_of(value())]);
        } else if subcommand.is_none() && word.starts_with('+') {
            kept.push(format!("+{}", selection(&word[1..])));
        } else if subcommand.is_none()
            && !word.is_empty()
            && word.chars().all(is_in_name)
            && !word.starts_with('-')
        {
            kept.push(word.to_owned());
            subcommand = Some(word);
            if !SUBCOMMANDS.contains(&word) {
                kept.extend(words.peek().map(|_| GAP.to_owned()));
                break;
            }
        } else if word == "--" {
            kept.extend([word, GAP].map(String::from));
            break;
        } else {
            if kept.last().is_none_or(|last| last != GAP) {
                kept.push(GAP.to_owned());
            }
            withheld.extend(Some(word).filter(|word| !word.starts_with('-')));
            // The first argument of a program needs no `--` before it.
            if matches!(subcommand, Some("run" | "r")) && !word.starts_with('-') {
                break;
            }
        }
    }
    withheld.extend(words);
    Split { kept, withheld }
}

/// Returns a redacted command in one spelling, and without the flags that leave the build as it is.
pub(crate) fn what_is_built(command: &str) -> String {
    let (mut subcommand, mut flags) = (Vec::new(), BTreeSet::new());
    let mut words = command.split(' ').skip(1).filter(|word| !word.starts_with('+'));
    while let Some(word) = words.next() {
        let has_value = SELECTING.contains(&word) || DIGESTED.contains(&word);
        let value = if has_value { words.next().unwrap_or_default() } else { "" };
        match (word, value) {
            ("-q" | "--quiet" | "-v" | "-vv" | "--verbose" | "--color" | "--message-format", _)
            | ("--frozen" | "--locked" | "--offline" | "--keep-going" | "--no-fail-fast", _)
            | ("-j" | "--jobs" | "--manifest-path" | "--" | GAP, _)
            | ("--profile", "dev") => {}
            ("-r", _) | ("--profile", "release") => flags.extend(["--release".to_owned()]),
            ("--all", _) => flags.extend(["--workspace".to_owned()]),
            ("-p", _) => flags.extend([format!("--package {value}")]),
            ("-F" | "--features", _) => {
                flags.extend(value.split(',').map(|it| format!("--features {it}")))
            }
            _ if word.starts_with('-') => {
                flags.extend([format!("{word} {value}").trim_end().to_owned()])
            }
            _ => {
                let mut names = ["build", "check", "doc", "run", "test"].into_iter();
                subcommand.push(names.find(|name| name[..1] == *word).unwrap_or(word));
            }
        }
    }
    Vec::from_iter(["cargo"].into_iter().chain(subcommand).chain(flags.iter().map(String::as_str)))
        .join(" ")
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || "_-".contains(character)
}

/// Returns a value as one word. Of a path or a URL, only the last component is kept.
fn selection(value: &str) -> String {
    let value = value
        .split_once("://")
        .map_or(value, |(_, url)| url.rsplit(['/', '#', '@']).next().unwrap_or(GAP));
    without_directories(value).replace(' ', ",")
}

fn digest_of(value: &str) -> String {
    let is_digest = value.len() == "#0000".len() && value.starts_with('#');
    if is_digest { value.to_owned() } else { format!("#{}", digest([value])) }
}

#[test]
fn two_spellings_build_the_same() {
    let expected = "cargo build --features a --features b --package x --release";
    for line in [
        "+beta b -r -p x -F b,a -q -j 2",
        "--locked build --features a --package x --profile release -F b",
    ] {
        assert_eq!(what_is_built(&format!("cargo {line}")), expected);
    }
}

#[test]
fn only_what_selects_the_build_stays() {
    for (line, expected) in [
        (
            "+beta -q build -r -pa --features=x,y --target wasm32",
            "+beta -q build -r -p a --features x,y --target wasm32",
        ),
        ("run --bin a -- --token S", "run --bin a -- ..."),
        ("run S -p S", "run ..."),
        ("test S S --lib --registry S", "test ... --lib ..."),
        ("xtask -p S", "xtask ..."),
        ("nextest run -E S -p a", "nextest run ... -p a"),
        (
            "check --manifest-path /home/S/Cargo.toml -p https://S:S@S/S#a",
            "check --manifest-path .../Cargo.toml -p a",
        ),
        ("--config env.K='S' build --config=env.K='T'", "--config #X build --config #Y"),
    ] {
        let expected = format!("cargo {expected}")
            .replace('X', &digest(["env.K='S'"]))
            .replace('Y', &digest(["env.K='T'"]));
        assert_eq!(cargo_command(format!("cargo {line}").split(' ')), expected);
        assert_eq!(cargo_command(expected.split(' ')), expected);
    }
}
