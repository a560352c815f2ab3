//! A small, slow workspace for each rule, with its cure and a near miss.
//!
//! The tests check the rules on these, and `cargo bench --bench advice` measures the cures.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

#[derive(Clone, Default)]
pub struct Workspace {
    files: BTreeMap<String, String>,
    /// Cargo's arguments.
    pub command: &'static str,
    /// For a rebuild, what happens after the first build.
    pub change: Option<Change>,
}

#[derive(Clone, Copy)]
pub enum Change {
    Nothing,
    Append(&'static str),
    Touch(&'static str),
    Variable(&'static str, &'static str),
    Command(&'static str),
}

pub struct Case {
    pub slow: Workspace,
    /// The place that the rule must name for the edit.
    pub location: &'static str,
    /// The workspace after that edit.
    pub cured: Workspace,
    /// A workspace that is like the slow one, and in which the edit would be wrong.
    pub near_miss: Workspace,
}

impl Workspace {
    /// The package `app`. Its manifest has `more` from line 8 on.
    pub fn new(command: &'static str, more: &str, source: &str) -> Self {
        let more = format!("[workspace]\nresolver = '2'\nexclude = ['v']\n{more}");
        Self { command, ..Self::default() }.package("", "app", &more, source)
    }

    pub fn package(self, directory: &str, name: &str, more: &str, source: &str) -> Self {
        let manifest =
            format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n{more}\n");
        self.file(&format!("{directory}Cargo.toml"), &manifest)
            .file(&format!("{directory}src/lib.rs"), source)
    }

    pub fn dependency(self, name: &str, more: &str, source: &str) -> Self {
        self.package(&format!("v/{name}/"), name, more, source)
    }

    pub fn file(mut self, path: &str, text: &str) -> Self {
        self.files.insert(path.to_owned(), text.to_owned());
        self
    }

    pub fn replace(&self, path: &str, from: &str, to: &str) -> Self {
        assert!(self.files[path].contains(from), "no `{from}` in {path}");
        self.clone().file(path, &self.files[path].replace(from, to))
    }

    fn in_source(&self, from: &str, to: &str) -> Self {
        self.replace("src/lib.rs", from, to)
    }

    fn in_manifest(&self, from: &str, to: &str) -> Self {
        self.replace("Cargo.toml", from, to)
    }

    pub fn running(&self, command: &'static str) -> Self {
        Self { command, ..self.clone() }
    }

    fn then(&self, change: Change) -> Self {
        Self { change: Some(change), ..self.clone() }
    }

    pub fn write(&self, root: &Path) {
        for (path, text) in &self.files {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), text).unwrap();
        }
    }

    /// Makes the change, and adds cargo's arguments to `build`.
    pub fn prepare(&self, root: &Path, build: &mut Command) {
        let rewrite = |path: &str, more: &str| {
            fs::write(root.join(path), self.files[path].clone() + more).unwrap();
        };
        let mut command = self.command;
        match self.change {
            None | Some(Change::Nothing) => {}
            Some(Change::Append(path)) => rewrite(path, "\n// More.\n"),
            Some(Change::Touch(path)) => rewrite(path, ""),
            Some(Change::Variable(name, value)) => _ = build.env(name, value),
            Some(Change::Command(other)) => command = other,
        }
        build.args(command.split(' '));
    }
}

/// Repeats `text` on `count` lines, with each line's number in place of `@`.
fn lines(count: usize, text: &str) -> String {
    (0..count).map(|number| text.replace('@', &number.to_string()) + "\n").collect()
}

/// Code that takes about a second to check, and has next to no machine code.
const SPIN: &str = "#[allow(long_running_const_eval)]
pub static SUM: u64 = { let (mut i, mut s) = (0, 0); while i < 700_000 { s ^= i; i += 1; } s };\n";

/// Ordinary code, which has many types and goes through many generic functions.
fn tables(count: usize) -> String {
    let table = "pub mod table@ {
        #[derive(Debug, Clone, PartialEq, Eq, Hash)] pub struct Row(pub [u16; @ + 1], pub String);
        pub fn index(rows: &[Row]) -> String {
            let map: std::collections::HashMap<_, _> = rows.iter().cloned().zip(0u32..).collect();
            format!(\"{map:?}\")
        }
    }";
    let calls = lines(count, "+ table@::index(std::hint::black_box(&[])).len()");
    format!("{}pub fn all() -> usize {{ 0 {calls} }}\n", lines(count, table))
}

pub fn growing_type() -> Case {
    let source = format!(
        "pub fn spare<T: Send + 'static>(part: T) -> impl Send {{ (part, [] as [T; 0]) }}
        pub fn all() {{ let part = (); {} drop(part) }}",
        "let part = spare(part);".repeat(20)
    );
    let slow = Workspace::new("build", "", &source);
    let boxed = slow.in_source("impl Send { (", "Box<dyn Send> { Box::new((");
    Case {
        location: "src/lib.rs:1",
        cured: boxed.in_source("0])", "0]))"),
        near_miss: slow.in_source("[T; 0]", "[u8; 0]"),
        slow,
    }
}

pub fn large_const() -> Case {
    let source = format!(
        "pub const NAMES: [&str; 20_000] = {{ let mut all = [\"a\"; 20_000]; all[7] = \"b\"; all }};\n{}",
        lines(
            100,
            "pub mod page@ { pub fn name(at: usize) -> &'static str { crate::NAMES[at + @] } }"
        )
    );
    let slow = Workspace::new("build", "", &source);
    let cured = slow.in_source("pub const", "pub static");
    // Bytes, unlike pointers, cost next to nothing to copy.
    let near_miss = slow.in_source("&str", "u8").in_source("&'static str", "u8");
    let near_miss = near_miss.in_source("\"a\"", "1").in_source("\"b\"", "2");
    Case { slow, location: "src/lib.rs:1", cured, near_miss }
}

pub fn large_literal() -> Case {
    let script = r#"fn main() {
        let (out, bytes) = (std::env::var("OUT_DIR").unwrap(), Vec::from_iter((0..150_000).map(|it| it as u8)));
        std::fs::write(out.clone() + "/font.bin", &bytes).unwrap();
        std::fs::write(out + "/font.rs", format!("pub static FONT: &[u8] = &{bytes:?};")).unwrap();
    }"#;
    let source = "include!(concat!(env!(\"OUT_DIR\"), \"/font.rs\"));";
    let slow = Workspace::new("check", "", source).file("build.rs", script);
    let cured = slow.replace("build.rs", "&{bytes:?}", "include_bytes!(\\\"font.bin\\\")");
    let calls = lines(3000, "sum = sum.wrapping_mul(7).max(@).min(sum.pow(2));");
    let code = format!("pub fn mix(mut sum: u64) -> u64 {{ {calls} sum }}");
    Case { slow, location: "src/lib.rs:1", cured, near_miss: Workspace::new("check", "", &code) }
}

pub fn quadratic_cleanup() -> Case {
    let with = |body: &str| {
        let source = format!(
            "pub fn parse(text: &str) -> Option<Form> {{ {body} }}
            type Field = std::rc::Rc<str>;
            #[inline(never)] fn field(text: &str, at: usize) -> Option<Field> {{ text.get(at..).map(Into::into) }}
            pub struct Form {{ {} }}",
            lines(60, "pub f@: Field,")
        );
        Workspace::new("build --release", "", &source)
    };
    let slow = with(&format!("Some(Form {{ {} }})", lines(60, "f@: field(text, @)?,")));
    let bound = lines(60, "let f@ = field(text, @)?;");
    Case {
        location: "src/lib.rs:1",
        cured: with(&format!("{bound} Some(Form {{ {} }})", lines(60, "f@,"))),
        near_miss: slow.in_source("std::rc::Rc<str>", "usize").in_source("Into::into", "str::len"),
        slow,
    }
}

pub fn send_per_method() -> Case {
    let clauses = "<'s, 'a>(&'s self) -> Answer<'a> where 's: 'a";
    let source = format!(
        "{}pub type Answer<'a> = std::pin::Pin<Box<dyn std::future::Future<Output = usize> + Send + 'a>>;
        pub trait Query {{ fn run{clauses}; }}
        pub struct Store {{ {} }}\n{}",
        lines(120, &format!(
            "pub struct Q@(Store); impl Query for Q@ {{ fn run{clauses} {{ Box::pin(async move {{ self.0.c0.len() }}) }} }}"
        )),
        lines(100, "pub c@: std::collections::BTreeMap<u8, std::sync::Mutex<Vec<Option<Box<Cell@>>>>>,"),
        lines(100, "pub struct Cell@(pub Vec<String>);"),
    );
    let slow = Workspace::new("check", "", &source);
    Case {
        location: "src/lib.rs:1",
        cured: slow.in_source(clauses, "<'a>(&'a self) -> Answer<'a>"),
        near_miss: slow.in_source(" + Send", ""),
        slow,
    }
}

pub fn glob_imports() -> Case {
    let module = "mod shape@ { use crate::*; pub struct Shape@(pub Edge0); pub struct Edge@; pub enum Side@ {} } pub use shape@::*;";
    let slow = Workspace::new("check", "", &lines(330, module));
    let cured = slow.in_source("use crate::*;", "use crate::shape0::Edge0 as E;");
    let globs = lines(40, "pub mod part@ { pub use std::cmp::*; }");
    Case {
        location: "src/lib.rs:1",
        cured: cured.in_source("pub Edge0", "pub E"),
        near_miss: Workspace::new("check", "", &(globs + SPIN)),
        slow,
    }
}

pub fn unused_dependency() -> Case {
    let slow = Workspace::new("check", "[dependencies]\nfront.path = 'v/front'", "")
        .dependency("front", "[dependencies]\nheavy.path = '../heavy'", "pub fn f() {}")
        .dependency("heavy", "", SPIN);
    Case {
        location: "Cargo.toml:9",
        cured: slow.in_manifest("front.path = 'v/front'", ""),
        // This build does not compile the code that needs it.
        near_miss: slow.clone().file("src/lib.rs", "#[cfg(windows)] pub use front::f;"),
        slow,
    }
}

pub fn two_versions() -> Case {
    let manifest = "[dependencies]\nheavy.path = 'v/heavy'\nfront.path = 'v/front'";
    let slow = Workspace::new("check -j1", manifest, "pub use {front, heavy};")
        .dependency("front", "[dependencies]\nheavy.path = '../old'", "")
        .dependency("heavy", "", SPIN)
        .package("v/old/", "heavy", "", SPIN)
        .replace("v/old/Cargo.toml", "1.0.0", "0.9.0");
    let renamed = slow.replace("v/old/Cargo.toml", "heavy", "other");
    Case {
        location: "Cargo.toml:10",
        cured: slow.replace("v/front/Cargo.toml", "../old", "../heavy"),
        near_miss: renamed.replace("v/front/Cargo.toml", "heavy", "other"),
        slow,
    }
}

pub fn compiled_twice() -> Case {
    let manifest = "[profile.dev]\npanic = 'abort'\n[dependencies]\nheavy.path = 'v/heavy'
        [build-dependencies]\nheavy.path = 'v/heavy'";
    let slow = Workspace::new("build -j1", manifest, "pub use heavy;")
        .dependency("heavy", "", SPIN)
        .file("build.rs", "fn main() { let _ = heavy::SUM; }");
    let cured = slow.in_manifest("panic = 'abort'", "");
    // With optimisation, the two copies would differ in any case.
    let near_miss = slow.in_manifest("panic = 'abort'", "panic = 'abort'\nopt-level = 1");
    Case { slow, location: "Cargo.toml:9", cured, near_miss }
}

pub fn costly_feature() -> Case {
    let manifest = "[dependencies]\nfront = { path = 'v/front', features = ['sums'] }";
    let front = "[features]\nsums = ['dep:heavy']\n[dependencies]\nheavy = { path = '../heavy', optional = true }";
    let source =
        "pub fn greet() {} #[cfg(feature = \"sums\")] pub fn total() -> u64 { heavy::SUM }";
    let slow = Workspace::new("check", manifest, "pub fn f() { front::greet(); }")
        .dependency("front", front, source)
        .dependency("heavy", "", SPIN);
    let cured = slow.in_manifest("'sums'", "");
    Case { location: "Cargo.toml:9", cured, near_miss: slow.in_source("greet", "total"), slow }
}

pub fn build_override() -> Case {
    let manifest =
        "[profile.dev.build-override]\nopt-level = 3\n[build-dependencies]\nheavy.path = 'v/heavy'";
    let slow = Workspace::new("check", manifest, "")
        .dependency("heavy", "", &tables(12))
        .file("build.rs", "fn main() { heavy::all(); }");
    let busy = "heavy::all(); std::thread::sleep(std::time::Duration::from_secs(3));";
    Case {
        location: "Cargo.toml:9",
        cured: slow.in_manifest("opt-level = 3", ""),
        near_miss: slow.replace("build.rs", "heavy::all();", busy),
        slow,
    }
}

pub fn fat_lto() -> Case {
    let slow = Workspace::new("build --release", "", &tables(2))
        .file("src/main.rs", "fn main() { println!(\"{}\", app::all()) }")
        .file(".cargo/config.toml", "[profile.release]\nlto = true");
    Case {
        location: ".cargo/config.toml:2",
        cured: slow.clone().file(".cargo/config.toml", ""),
        near_miss: slow.running("build --release --lib"),
        slow,
    }
}

pub fn one_codegen_unit() -> Case {
    let slow =
        Workspace::new("build --release", "[profile.release]\ncodegen-units = 1", &tables(24));
    let cured = slow.in_manifest("codegen-units = 1", "");
    Case { location: "Cargo.toml:9", cured, near_miss: slow.running("build --release -j1"), slow }
}

pub fn debug_info() -> Case {
    let slow = Workspace::new("build", "[profile.dev]\ndebug = true", &tables(80));
    let cured = slow.in_manifest("debug = true", "debug = 'line-tables-only'");
    Case { location: "Cargo.toml:9", cured, near_miss: slow.running("check"), slow }
}

pub fn inline_always() -> Case {
    let source = format!(
        "#[inline(always)] fn note(log: &mut Vec<u64>, x: u64) -> u64 {{ if x % 5 == 0 {{ log.push(x) }} x.rotate_left(7) ^ 9 }}
        pub fn run(log: &mut Vec<u64>, mut x: u64) -> u64 {{ {} x }}",
        lines(900, "x = note(log, x);")
    );
    let slow = Workspace::new("build --release", "", &source);
    let by_hand = "{ if x % 5 == 0 { log.push(x) } x.rotate_left(7) ^ 9 }";
    Case {
        location: "src/lib.rs:1",
        cured: slow.in_source("inline(always)", "inline(never)"),
        near_miss: slow.in_source("note(log, x)", by_hand),
        slow,
    }
}

pub fn generic_body() -> Case {
    let body = lines(30, "if text.len() > @ { log.push(format!(\"{text} @\")); }");
    let function = format!(
        "pub fn show(make: impl Fn() -> String, log: &mut Vec<String>) {{ let text = make(); {body} }}"
    );
    let calls = format!(
        "pub fn all(log: &mut Vec<String>) {{ {} }}",
        lines(150, "show(&|| \"@\".into(), log);")
    );
    let slow = Workspace::new("build", "", &format!("{function}\n{calls}"));
    // The user cannot edit a dependency's function.
    let near_miss = Workspace::new(
        "build",
        "[dependencies]\nlib.path = 'v/lib'",
        &format!("use lib::show; {calls}"),
    )
    .dependency("lib", "", &function);
    Case { location: "src/lib.rs:1", cured: slow.in_source("impl Fn", "&dyn Fn"), near_miss, slow }
}

pub fn many_impls() -> Case {
    let with = |impls: &str| {
        let source = format!("{impls}pub trait Named {{}} pub struct Port<const N: u32>;");
        Workspace::new("check", "", &source)
    };
    Case {
        slow: with(&lines(4000, "impl Named for Port<@> {}")),
        location: "src/lib.rs:1",
        cured: with("impl<const N: u32> Named for Port<N> {}"),
        near_miss: with(&lines(4000, "pub struct Port@; impl Named for Port@ {}")),
    }
}

pub fn recursive_macro() -> Case {
    let with = |rules: &str, input: &str| {
        let source = format!(
            "#![recursion_limit = \"9999\"] macro_rules! skip {{ {rules} }} skip! {{ {input} }}"
        );
        Workspace::new("check", "", &source)
    };
    let (words, at_once) = (lines(3500, "w@"), "($($word:tt)*) => {}");
    Case {
        slow: with("() => {}; ($first:tt $($rest:tt)*) => { skip! { $($rest)* } }", &words),
        location: "src/lib.rs:1",
        cured: with(at_once, &words),
        near_miss: with("($($word:tt)*) => { $(#[cfg(any())] fn $word() {})* }", &words.repeat(30)),
    }
}

pub fn const_evaluation() -> Case {
    let slow = Workspace::new("check", "", SPIN);
    let lazy =
        slow.in_source("u64 = {", "std::sync::LazyLock<u64> = std::sync::LazyLock::new(|| {");
    let near_miss =
        Workspace::new("check", "[dependencies]\nheavy.path = 'v/heavy'", "pub use heavy;")
            .dependency("heavy", "", SPIN);
    Case { slow, location: "src/lib.rs:2", cured: lazy.in_source("s };", "s });"), near_miss }
}

pub fn doctest_edition() -> Case {
    let source =
        lines(40, "/// ```\n/// println!(\"{}\", app::f@());\n/// ```\npub fn f@() -> u8 { 0 }");
    let slow = Workspace::new("test --doc", "", &source);
    let cured = slow.in_manifest("2021", "2024");
    let sleeps = "f0()); std::thread::sleep(std::time::Duration::from_secs(1));";
    Case { location: "Cargo.toml:4", near_miss: cured.in_source("f0());", sleeps), cured, slow }
}

pub fn dependency_docs() -> Case {
    let items = |count| lines(count, "#[derive(Debug, Clone, Default)] pub struct Part@;");
    let slow = Workspace::new("doc", "[dependencies]\nheavy.path = 'v/heavy'", "use heavy as _;")
        .dependency("heavy", "", &items(500));
    let near_miss = Workspace::new("doc", "", &items(100));
    Case { location: "cargo's command", cured: slow.running("doc --no-deps"), near_miss, slow }
}

/// A slow crate with a build script that prints `line`.
fn with_script(line: &str) -> Workspace {
    let script = format!(
        "fn main() {{\n    println!(\"{line}\");\n    std::thread::sleep(std::time::Duration::from_millis(500));\n}}"
    );
    Workspace::new("check", "", "").file("build.rs", &script).file("notes.txt", "")
}

pub fn script_always_runs() -> Case {
    let slow = with_script("cargo:rerun-if-changed=local.env").then(Change::Nothing);
    let cured = slow.replace("build.rs", "local.env", "notes.txt");
    Case { slow, location: "build.rs:2", near_miss: cured.then(Change::Append("notes.txt")), cured }
}

pub fn unwatched_files() -> Case {
    let slow = with_script("").then(Change::Append("notes.txt"));
    let watching = |file| with_script(file).then(Change::Append("notes.txt"));
    Case {
        slow,
        location: "build.rs:1",
        cured: watching("cargo:rerun-if-changed=build.rs"),
        near_miss: watching("cargo:rerun-if-changed=notes.txt"),
    }
}

/// A crate that is slow to check again, whatever has changed.
fn without_cache(source: &str) -> Workspace {
    Workspace::new("check", "[profile.dev]\nincremental = false", &format!("{SPIN}{source}"))
}

pub fn timestamp_only() -> Case {
    let start = without_cache("");
    Case {
        slow: start.then(Change::Touch("src/lib.rs")),
        location: "src/lib.rs",
        cured: start.then(Change::Nothing),
        near_miss: start.then(Change::Append("src/lib.rs")),
    }
}

pub fn changed_variable() -> Case {
    let start = without_cache("pub const HOST: Option<&str> = option_env!(\"APP_HOST\");");
    Case {
        slow: start.then(Change::Variable("APP_HOST", "a")),
        location: "src/lib.rs",
        cured: start.then(Change::Nothing),
        near_miss: start.then(Change::Variable("RUSTFLAGS", "--cfg editor")),
    }
}

pub fn changed_flags() -> Case {
    let start = without_cache("");
    Case {
        slow: start.then(Change::Variable("RUSTFLAGS", "--cfg editor")),
        location: ".cargo/config.toml",
        cured: start.then(Change::Nothing),
        near_miss: start.then(Change::Variable("CARGO_PROFILE_DEV_OPT_LEVEL", "1")),
    }
}

pub fn feature_flip() -> Case {
    let manifest = "[dependencies]\nheavy = { path = 'v/heavy' }
        [dev-dependencies]\nheavy = { path = 'v/heavy', features = ['mock'] }";
    let slow = Workspace::new("check", manifest, "pub use heavy;")
        .dependency("heavy", "[features]\nmock = []\nfast = []", SPIN)
        .then(Change::Command("check --tests"));
    Case {
        location: "Cargo.toml:11",
        cured: slow.in_manifest("'v/heavy' }", "'v/heavy', features = ['mock'] }"),
        near_miss: slow.then(Change::Command("check --features heavy/fast")),
        slow,
    }
}

/// Calls the macro `$each` with the name of every case. That is its rule's name, with `_` for `-`.
macro_rules! with_every_case {
    ($each:ident) => {
        $each!(
            build_override changed_flags changed_variable compiled_twice const_evaluation
            costly_feature debug_info dependency_docs doctest_edition fat_lto feature_flip
            generic_body glob_imports growing_type inline_always large_const large_literal
            many_impls one_codegen_unit quadratic_cleanup recursive_macro script_always_runs
            send_per_method timestamp_only two_versions unused_dependency unwatched_files
        );
    };
}
pub(crate) use with_every_case;
