//! Parses a command line of rustc or rustdoc.

use serde::{Deserialize, Serialize};

/// The words of a command line, with or without the program before the flags.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Arguments(pub Vec<String>);

impl Arguments {
    /// Splits the command in a profile's metadata, where a space may also be part of an argument.
    /// The program and the value of `--out-dir` are assumed to extend to the next flag.
    pub fn of_command(command: &str) -> Self {
        let mut words = Vec::<String>::new();
        for word in command.split_terminator(' ') {
            match &mut words[..] {
                [program] if !word.starts_with('-') && !program.starts_with('-') => {
                    program.extend([" ", word]);
                }
                [.., flag, path] if flag == "--out-dir" && !word.starts_with('-') => {
                    path.extend([" ", word])
                }
                _ => words.push(word.to_owned()),
            }
        }
        Self(words)
    }

    /// Returns the words from the first flag on, without the program and its wrappers.
    pub fn flags(&self) -> &[String] {
        &self.0[self.0.iter().take_while(|word| !word.starts_with('-')).count()..]
    }

    pub fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|word| word == flag)
    }

    /// Returns the value of each `FLAG VALUE`, `FLAG=VALUE` or, for a short flag, `FLAGVALUE`.
    pub fn values_of<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().enumerate().filter_map(move |(position, word)| {
            match word.strip_prefix(flag)? {
                "" => self.0.get(position + 1).map(String::as_str),
                joined if flag.starts_with("--") => joined.strip_prefix('='),
                joined => Some(joined),
            }
        })
    }

    /// Returns the value of an option of `-C` or `-Z`, which is empty if the option has none.
    pub fn option(&self, name: &str) -> Option<&str> {
        let mut options = self.values_of("-C").chain(self.values_of("-Z"));
        options.find_map(|option| {
            let (key, value) = option.split_once('=').unwrap_or((option, ""));
            (key == name).then_some(value)
        })
    }

    /// Returns the flags that decide the target and its features.
    pub fn target_flags(&self) -> Vec<String> {
        let options = self.values_of("-C").filter(|option| option.starts_with("target-"));
        let targets = self.values_of("--target").map(|target| format!("--target={target}"));
        targets.chain(options.map(|option| format!("-C{option}"))).collect()
    }

    pub fn crate_name(&self) -> Option<&str> {
        self.values_of("--crate-name").next()
    }

    /// Returns true if the crate uses a library of its own name, as a package's program does.
    pub fn uses_own_library(&self) -> bool {
        self.values_of("--extern").any(|library| library.split('=').next() == self.crate_name())
    }

    pub fn asks_for_self_profile(&self) -> bool {
        self.values_of("-Z").any(|option| option.starts_with("self-profile"))
    }
}

#[test]
fn every_spelling_of_a_value_is_read() {
    let line = "/my tools/rustc --crate-name=app -C metadata=f00 -Zthreads=2 -Z self-profile \
        --out-dir /my work/out --extern app=libapp.rlib ";
    let arguments = Arguments::of_command(line);
    assert_eq!((&*arguments.0[0], arguments.crate_name()), ("/my tools/rustc", Some("app")));
    let options = ["metadata", "threads", "self-profile", "self"].map(|it| arguments.option(it));
    assert_eq!(options, [Some("f00"), Some("2"), Some(""), None]);
    assert!(arguments.values_of("--out-dir").eq(["/my work/out"]));
    assert!(arguments.uses_own_library() && arguments.asks_for_self_profile());
}
