//! Redacts the command line in a profile.

use super::digest::digest;
use analyzeme::unstable::{Arguments, is_absolute};

/// Ends a redacted command of rustc, with the digest of the flags that were withheld, if any. In a
/// stored profile it also says that the other strings are redacted.
const MARK: &str = "--redacted";

const COMPILERS: [&str; 4] = ["rustc", "rustdoc", "clippy-driver", "miri"];

/// The flags and the options of `-C` and `-Z` that say what was compiled.
const IDENTIFYING: [&str; 13] = [
    "--cap-lints",
    "--crate-name",
    "--crate-type",
    "--edition",
    "--emit",
    "--target",
    "--test",
    "extra-filename",
    "metadata",
    "self-profile-counter",
    "self-profile-events",
    "symbol-mangling-version",
    "target-cpu",
];

/// The options that a cargo profile sets.
const OF_PROFILE: [&str; 13] = [
    "codegen-units",
    "debug-assertions",
    "debuginfo",
    "embed-bitcode",
    "linker-plugin-lto",
    "lto",
    "opt-level",
    "overflow-checks",
    "panic",
    "prefer-dynamic",
    "split-debuginfo",
    "strip",
    "threads",
];

/// These stay out of the digest: they differ between machines, or only the recording adds them.
const INCIDENTAL: [&str; 15] = [
    "--check-cfg",
    "--color",
    "--diagnostic-width",
    "--error-format",
    "--json",
    "--remap-path-prefix",
    "--sysroot",
    "-L",
    "-o",
    "allow-features",
    "dump-mono-stats",
    "dump-mono-stats-format",
    "llvm-time-trace",
    "remap-cwd-prefix",
    "unstable-options",
];

/// A flag and the words up to the next one. A profile joins the arguments with spaces, so a word
/// after the value may belong to the value.
struct Group<'a> {
    /// `-C` or `-Z`, if `name` is one of their options.
    prefix: &'a str,
    name: &'a str,
    value: Option<&'a str>,
    rest: &'a [&'a str],
}

impl<'a> Group<'a> {
    fn parse(words: &'a [&'a str]) -> Self {
        let (flag, after) = (words[0], &words[1..]);
        let next = || after.split_first().map_or((None, after), |(it, rest)| (Some(*it), rest));
        let split =
            |text: &'a str| text.split_once('=').map_or((text, None), |(a, b)| (a, Some(b)));
        let (prefix, (name, value), rest) = match flag.split_at_checked(2) {
            Some((prefix @ ("-C" | "-Z"), "")) => (prefix, split(next().0.unwrap_or("")), next().1),
            Some((prefix @ ("-C" | "-Z"), option)) => (prefix, split(option), after),
            Some(("--", _)) if flag.contains('=') || flag == "--test" => ("", split(flag), after),
            Some((short, joined)) if short != "--" && !joined.is_empty() => {
                ("", (short, Some(joined)), after)
            }
            _ => ("", (flag, next().0), next().1),
        };
        Self { prefix, name, value, rest }
    }

    fn with_value(&self, value: Option<&str>) -> String {
        match (self.prefix, value) {
            ("", Some(value)) => format!("{} {value}", self.name),
            (prefix, Some(value)) => format!("{prefix}{}={value}", self.name),
            (prefix, None) => format!("{prefix}{}", self.name),
        }
    }

    /// Returns the part of the flag that may be kept.
    fn kept(&self) -> Option<String> {
        let value = self.value.unwrap_or_default();
        let is_word =
            |text: &str| text.chars().all(|c| c.is_alphanumeric() || "_-,.+:".contains(c));
        let is_kept = match self.name {
            "self-profile" | "incremental" => return Some(self.with_value(None)),
            "--extern" => {
                return Some(self.with_value(value.split('=').next().filter(|it| is_word(it))));
            }
            "metadata" | "extra-filename" => {
                value.bytes().all(|it| it.is_ascii_hexdigit() || it == b'-')
            }
            "--cfg" => {
                let feature = value.strip_prefix("feature=\"").and_then(|it| it.strip_suffix('"'));
                value == "test" || feature.is_some_and(is_word)
            }
            name => (IDENTIFYING.contains(&name) || OF_PROFILE.contains(&name)) && is_word(value),
        };
        is_kept.then(|| self.with_value(self.value))
    }

    /// Returns the end of a build script's `--out-dir`, which holds the package's name.
    fn script_directory(&self) -> Option<String> {
        let path = Vec::from_iter(self.value.iter().chain(self.rest).copied()).join(" ");
        let parts = Vec::from_iter(path.split(['/', '\\']));
        let build = parts.iter().rposition(|&part| part == "build")?;
        matches!(parts[build..], [_, _] | [_, _, _, "out"]).then(|| parts[build..].join("/"))
    }
}

/// Returns the source file among `words`, unless its path is absolute.
fn source(words: &[&str]) -> Option<String> {
    let path = words.join(" ");
    (path.ends_with(".rs") && !is_absolute(path.as_bytes()) && !path.starts_with('@'))
        .then_some(path)
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

pub(super) fn is_redacted(command: &str) -> bool {
    without_mark(command) != command
}

pub(super) fn without_mark(command: &str) -> &str {
    let start = command.trim_end().rfind(' ').map_or(0, |space| space + 1);
    let is_mark = command[start..].trim_end().split('=').next() == Some(MARK);
    if is_mark { &command[..start] } else { command }
}

/// Returns what may be kept of a profile's command. Of a program other than a Rust compiler, that
/// is only its name.
pub(crate) fn command(command: &str) -> String {
    let words = Vec::from_iter(command.split(' ').filter(|word| !word.is_empty()));
    let (head, flags) = words.split_at(words.iter().take_while(|it| !it.starts_with('-')).count());
    let arguments = Arguments::of_command(command);
    let is_compiler = |word: &&str| COMPILERS.contains(&file_name(word).trim_end_matches(".exe"));
    let compiler = head.iter().position(is_compiler);
    if compiler.is_none() && arguments.crate_name().is_none() && !arguments.asks_for_self_profile()
    {
        let program = head.iter().find(|word| word.ends_with(".exe")).or(head.first());
        return match program.map(|path| file_name(path)) {
            Some(name) if name == command => name.to_owned(),
            name => name.map(|name| format!("{name} ")).unwrap_or_default(),
        };
    }
    if is_redacted(command) {
        return command.to_owned();
    }

    let mut kept = vec![compiler.map_or("rustc", |at| file_name(head[at])).to_owned()];
    kept.extend(compiler.and_then(|at| source(&head[at + 1..])));
    let mut withheld = Vec::new();
    for words in flags.chunk_by(|_, next| !next.starts_with('-')) {
        let group = Group::parse(words);
        if group.name == "--out-dir" {
            kept.extend(group.script_directory().map(|path| format!("--out-dir {path}")));
        } else if let Some(flag) = group.kept() {
            kept.push(flag);
            // After a path, further words are its continuation.
            let has_path = matches!(group.name, "self-profile" | "incremental" | "--extern");
            kept.extend(source(group.rest).filter(|_| !has_path));
        } else if !INCIDENTAL.contains(&group.name) {
            withheld.extend(
                [group.name].into_iter().chain(group.value).chain(group.rest.iter().copied()),
            );
        }
    }
    kept.push(if withheld.is_empty() {
        MARK.into()
    } else {
        format!("{MARK}={}", digest(withheld))
    });
    kept.join(" ") + " "
}

/// Returns the user's own flags for rustc, each with a digest in place of a value that is withheld.
pub(crate) fn rustflags(flags: &str) -> String {
    let words = Vec::from_iter(flags.split_whitespace());
    let shown = |words: &[&str]| {
        let group = Group::parse(words);
        let is_name = words[0].starts_with('-')
            && group.name.chars().all(|c| c.is_ascii_alphabetic() || c == '-');
        let digest = format!("#{}", digest(words.iter().copied()));
        let is_plain_cfg = group.name == "--cfg"
            && group.value.is_some_and(|it| it.chars().all(|c| c.is_ascii_lowercase() || c == '_'));
        let kept = group.kept().or(is_plain_cfg.then(|| group.with_value(group.value)));
        match kept.filter(|_| group.rest.is_empty()) {
            Some(kept) => kept,
            None if is_name => group.with_value(Some(&digest)),
            None => digest,
        }
    };
    Vec::from_iter(words.chunk_by(|_, next| !next.starts_with('-')).map(shown)).join(" ")
}

/// Returns the flags that can change a compiler's work, for comparing.
pub(crate) fn build_flags(arguments: &Arguments) -> Vec<String> {
    let option = |name| Some(format!("{name}={}", arguments.option(name)?));
    let others = arguments.values_of(MARK).map(|digest| format!("others #{digest}"));
    OF_PROFILE.into_iter().chain(["target-cpu"]).filter_map(option).chain(others).collect()
}

#[cfg(test)]
mod tests {
    use super::command;

    #[test]
    fn only_listed_flags_stay() {
        let line = r#"/home/a b/bin/rustc --crate-name app --edition=2021 src/main.rs --json=x
            --crate-type bin -C opt-level=3 --cfg feature="std" --cfg key="S S.rs" -Clink-arg=S -lS
            --out-dir /home/a b/t/build/sys-1a --extern x=/home/a b/x.rs -L /home/a -C metadata=S
            --target /home/a/t.json -Zself-profile=/home/a b -Z self-profile-events=args --test "#;
        let redacted = command(&line.replace('\n', ""));
        let (kept, digest) = redacted.split_once("--redacted=").unwrap();
        let expected = r#"rustc --crate-name app --edition 2021 src/main.rs --crate-type bin
-Copt-level=3 --cfg feature="std" --out-dir build/sys-1a --extern x -Zself-profile
-Zself-profile-events=args --test "#;
        assert_eq!((kept, digest.len()), (&*expected.replace('\n', " "), 5));
        assert_eq!(command(&redacted), redacted);
    }

    #[test]
    fn the_digest_follows_the_users_flags_and_not_their_machine() {
        let of = |flags: &str| command(&format!("rustc --crate-name a {flags} "));
        assert_eq!(of("--cfg x -L /a --out-dir /a"), of("--cfg=x -L /b --out-dir /b"));
        assert_ne!(of("--cfg x"), of("--cfg y"));
        assert_eq!(of("/home/my user/src/lib.rs"), "rustc --crate-name a --redacted ");
    }

    #[test]
    fn another_program_keeps_its_name() {
        assert_eq!(command("/home/ann/bin/app serve --token S "), "app ");
        assert_eq!(command(r"C:\Users\Ann Lee\app.exe S "), "app.exe ");
    }
}
