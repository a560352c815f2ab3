//! The names, places and causes that `record` finds inside a crate. Those that link are in `linked`.

use crate::support::*;
use serde_json::{Value, json};

const PROFILES: &str = "target/mmprof/profiles";

fn rows(sandbox: &Sandbox, input: &str, by: &str) -> Vec<Value> {
    let summary = sandbox.run(&format!("summarize {input} --by {by} --format json")).exits(0);
    summary.json()["rows"].as_array().unwrap().clone()
}

/// Each of `expected` is a name, ` at ` and a place.
#[track_caller]
fn assert_places(sandbox: &Sandbox, input: &str, expected: &[&str]) {
    let rows = rows(sandbox, input, "item");
    let placed =
        |row: &Value| Some(format!("{} at {}", row["key"].as_str()?, row["location"].as_str()?));
    let found = Vec::from_iter(rows.iter().filter_map(placed));
    for item in expected {
        assert!(found.iter().any(|it| it == item), "no `{item}` in {found:#?}");
    }
    assert!(rows.iter().all(|row| !row["key"].as_str().unwrap().contains("{impl#")));
}

/// Ranks from the stored profile alone, without the log. Starting cargo and the compiler can take
/// longer than a small crate does, on a busy machine or under Wine.
#[track_caller]
fn assert_first_cause(sandbox: &Sandbox, kind: &str, name: &str, location: &str) {
    let is_app =
        |path: &std::path::PathBuf| path.file_name().unwrap().to_str().unwrap().starts_with("app");
    let unit = unit_directories(sandbox, PROFILES).into_iter().find(is_app).unwrap();
    let causes = &run(sandbox.mmprof("report --format json").arg(unit)).exits(0).json()["causes"];
    let first = &causes[0];
    let first = json!([first["kind"], first["name"], first["location"]]);
    assert_eq!(first, json!([kind, name, location]), "{causes:#}");
}

fn repeated(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

fn library(source: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.package(".", "app", "[workspace]", source);
    sandbox
}

/// Much here makes rustc number the impls in another order than they stand in.
const TANGLED: &str = r#"mod parts;
macro_rules! shown { ($t:ty) => { impl std::fmt::Octal for $t {
    fn fmt(&self, _: &mut std::fmt::Formatter) -> std::fmt::Result { Ok(()) } } } }
#[derive(Clone, Debug)]
pub struct Error;
shown!(Error);
#[cfg(any())]
impl Error { pub fn absent() {} }
#[rustfmt::skip]
impl Error { pub fn late() {} }
impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { [1].iter().try_for_each(|_| f.pad("")) }
}
#[cfg_attr(all(), derive(PartialEq))]
pub struct Hasher<T>(T);
impl<T> Hasher<T> {
    pub async fn digest(self) -> u8 { const NESTED: u8 = 1; async { NESTED }.await }
}
impl From<u8> for Error { fn from(_: u8) -> Self { Self } }
impl From<u16> for Error { fn from(_: u16) -> Self { Self } }
"#;

#[test]
fn items_have_their_written_names_and_lines_without_the_sources() {
    let sandbox = library(TANGLED);
    sandbox.write(
        "src/parts.rs",
        "\u{feff}// é\r\n#[no_mangle]\r\npub fn exported() {}\r\ninclude!(\"more.rs\");",
    );
    sandbox.write("src/more.rs", "\npub const INCLUDED: u8 = 1;");
    let expected = [
        "app::{derive Clone for Error} at src/lib.rs:4",
        "app::{derive Debug for Error} at src/lib.rs:4",
        "app::Error::late at src/lib.rs:10",
        "app::<Error as Display>::fmt at src/lib.rs:12",
        "app::{derive PartialEq for Hasher} at src/lib.rs:14",
        "app::Hasher::digest at src/lib.rs:17",
        "app::<Error as From<u8>>::from at src/lib.rs:19",
        "app::<Error as From<u16>>::from at src/lib.rs:20",
        "app::parts::exported at src/parts.rs:3",
        "app::parts::INCLUDED at src/more.rs:2",
    ];
    sandbox.run("record -o checked -- check").exits(0);
    sandbox.run("record -o built --pack").exits(0);
    sandbox.run("archive put key built").exits(0);
    std::fs::remove_dir_all(sandbox.path("src")).unwrap();
    for input in ["checked", "built", "key"] {
        assert_places(&sandbox, input, &expected);
        let total = |by| {
            rows(&sandbox, input, by)
                .iter()
                .map(|row| row["self_time"].as_u64().unwrap())
                .sum::<u64>()
        };
        assert_eq!(total("item"), total("label"));
        let stacks = sandbox.run(&format!("export {input} --format folded --items"));
        let stacks = stacks.prints("app::<Error as Display>::fmt").stdout;
        let times =
            stacks.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap());
        assert_eq!(times.sum::<u64>(), total("label"));
        assert!(!stacks.contains("{impl#") && !stacks.contains("NESTED"));
    }
    assert_places(&sandbox, "built", &["app::<Error as Octal>::fmt at src/lib.rs:6"]);
}

#[test]
fn a_profile_outlives_its_file_of_names() {
    let sandbox = library(TANGLED);
    sandbox.write("src/parts.rs", "").run("record -o out -- check").exits(0);
    let files = std::fs::read_dir(&unit_directories(&sandbox, "out")[0]).unwrap();
    let mut files = files.map(|entry| entry.unwrap().path());
    let names = files.find(|path| path.to_str().unwrap().ends_with(".items.json")).unwrap();
    for (text, cause) in [("{\"version\":1,", "EOF"), ("{\"version\":2}", "version 2")] {
        std::fs::write(&names, text).unwrap();
        sandbox
            .run("summarize out --by item --top 0")
            .tells(cause)
            .prints("app::<impl Display #0>::fmt");
        sandbox.run("report out").tells(cause).prints("`cargo check` took");
        sandbox.run("export out --format folded --items").tells(cause).prints("typeck");
    }
}

#[test]
fn a_recursive_macro_is_named_with_its_definition() {
    let tokens = repeated(1500, |at| format!("t{at} "));
    let sandbox = library(&format!(
        "#![recursion_limit = \"9999\"]
        macro_rules! count {{ () => {{ 0 }}; ($a:tt $($b:tt)*) => {{ count!($($b)*) }} }}
        pub const N: u8 = count!({tokens});"
    ));
    sandbox.run("record -- check").exits(0);
    let name = "expanding macros in `app`, where `count!` produces the most code";
    assert_first_cause(&sandbox, "macros", name, "src/lib.rs:2");
}

#[test]
fn a_derive_owns_what_it_generates() {
    let fields = repeated(4000, |at| format!("f{at}: u8,"));
    let sandbox = library(&format!(
        "#[derive(Hash)] pub struct Small(u8);\n#[derive(Hash)] pub struct Wide {{ {fields} }}"
    ));
    sandbox.run("record -- check").exits(0);
    assert_first_cause(&sandbox, "derive", "deriving `Hash` for `Wide`", "src/lib.rs:2");
}

#[test]
fn many_impls_of_a_foreign_trait_are_a_cause() {
    let impls = repeated(2500, |at| format!("impl Eq for Id<{at}> {{}}\n"));
    let sandbox = library(&format!("#[derive(PartialEq)] pub struct Id<const N: u32>;\n{impls}"));
    sandbox.run("record -- check").exits(0);
    let name = "checking 2500 impls of `core::cmp::Eq` in pairs";
    assert_first_cause(&sandbox, "impls", name, "src/lib.rs:2");
}

#[test]
fn the_copies_of_a_generic_function_are_one_row() {
    let lines = repeated(40, |at| format!("out.push(format!(\"{{N}} {at}\"));"));
    let calls = repeated(120, |at| format!("send::<{at}>(out);"));
    let sandbox = library(&format!(
        "pub fn all(out: &mut Vec<String>) {{ {calls} }}\nfn send<const N: u8>(out: &mut Vec<String>) {{ {lines} }}"
    ));
    sandbox.run("record").exits(0);
    assert_first_cause(&sandbox, "copies", "compiling `app::send`, in 120 copies", "src/lib.rs:2");
    let send = &sandbox.run(&format!("generics {PROFILES} --format json")).json()["generics"][0];
    let [own, llvm, estimated, size] =
        ["self_time", "llvm_time", "estimated_time", "size"].map(|key| send[key].as_u64().unwrap());
    assert!(own > llvm + estimated && llvm > 0 && estimated > 0 && size > 120 * 40, "{send}");
    sandbox
        .run(&format!("generics {PROFILES} --top 1 --copies 2"))
        .prints("app::send::<")
        .tells("by their size");
    sandbox.run(&format!("summarize {PROFILES} --by item")).prints("120 app::send at src/lib.rs:2");

    sandbox.run("record --events default").exits(0);
    sandbox.run(&format!("generics {PROFILES}")).exits(0).tells("nothing is known of copies");
}

#[test]
fn llvms_time_goes_to_the_function_that_others_are_inlined_into() {
    let rounds = repeated(500, |at| format!("self.mix({at});"));
    let sandbox = library(&format!(
        "pub struct State([u64; 8]);
        impl State {{
            #[inline(always)] fn mix(&mut self, n: u64) {{ for i in 0..8 {{ self.0[i] = (self.0[(i + 3) % 8] ^ n).rotate_left(7).wrapping_mul(self.0[i]); }} }}
            pub fn finish(&mut self) {{ {rounds} }}
        }}"
    ));
    sandbox.run("record -- build --release").exits(0);
    assert_first_cause(&sandbox, "codegen", "LLVM's work on `app::State::finish`", "src/lib.rs:4");
    let mut left = std::fs::read_dir(sandbox.path("target/mmprof"))
        .unwrap()
        .map(|it| it.unwrap().path())
        .collect::<Vec<_>>();
    while let Some(path) = left.pop() {
        assert!(!path.to_str().unwrap().contains("llvm_timings"), "{path:?}");
        left.extend(std::fs::read_dir(path).into_iter().flatten().map(|it| it.unwrap().path()));
    }
}

mod linked {
    use super::*;

    const MACROS: &str = r#"use proc_macro::TokenStream;
        fn wait(millis: u64) { std::thread::sleep(std::time::Duration::from_millis(millis)) }
        #[proc_macro] pub fn ask(input: TokenStream) -> TokenStream { wait(input.to_string().parse().unwrap()); input }
        #[proc_macro_attribute] pub fn slowly(_: TokenStream, item: TokenStream) -> TokenStream { wait(20); item }
        #[proc_macro_derive(Model)] pub fn model(_: TokenStream) -> TokenStream {
            wait(20);
            "const _: () = { impl Default for Row { fn default() -> Self { Row } } };".parse().unwrap()
        }"#;

    #[test]
    fn a_procedural_macro_is_named_at_each_call() {
        let sandbox = Sandbox::new();
        let source = "pub const A: u16 = macros::ask!(20);
            pub const B: u16 = macros::ask!(3000);
            #[macros::slowly] impl Row { pub fn wrapped() {} }
            #[derive(macros::Model)] pub struct Row;";
        sandbox.package(".", "app", "[workspace]\n[dependencies]\nmacros.path = 'macros'", source);
        sandbox.package("macros", "macros", "[lib]\nproc-macro = true", MACROS);
        sandbox.run("record -- check").exits(0);
        assert_first_cause(&sandbox, "proc-macro", "running the macro `ask!`", "src/lib.rs:2");
        assert_places(&sandbox, PROFILES, &["app::Row::wrapped at src/lib.rs:3"]);
        let rows = rows(&sandbox, PROFILES, "item");
        for name in
            ["ask! at src/lib.rs:1", "#[slowly] at src/lib.rs:3", "app::{derive Model for Row}"]
        {
            let slept =
                |row: &Value| row["key"] == name && row["self_time"].as_u64() >= Some(20_000_000);
            assert!(rows.iter().any(slept), "no `{name}`");
        }
    }

    /// As an old compiler does, it refuses the flags that it does not list.
    #[test]
    #[cfg(unix)]
    fn a_compiler_without_some_flags_gives_a_thinner_report() {
        use std::os::unix::fs::PermissionsExt;
        let sandbox = library("pub struct A;\nimpl A { pub fn b() {} }");
        let script = "#!/bin/sh
            case \"$*\" in
            -Zhelp) rustc -Zhelp | grep -v 'llvm-time-trace\\|mono-stats\\|macro-stats' ;;
            *llvm-time-trace*|*mono-stats*|*macro-stats*) exit 1 ;;
            *) exec rustc \"$@\" ;;
            esac";
        sandbox.write("old-rustc", script);
        std::fs::set_permissions(sandbox.path("old-rustc"), PermissionsExt::from_mode(0o755))
            .unwrap();
        run(sandbox.mmprof("record").env("RUSTC", sandbox.path("old-rustc"))).exits(0);
        assert_places(&sandbox, PROFILES, &["app::A::b at src/lib.rs:2"]);
        assert!(rows(&sandbox, PROFILES, "item").iter().all(|row| row["copies"] == 0));
    }

    #[test]
    fn namesakes_and_dropped_impls_get_no_wrong_line() {
        let sandbox = library(
            "pub struct E;
            impl From<std::io::Error> for E { fn from(_: std::io::Error) -> Self { E } }
            impl From<std::fmt::Error> for E { fn from(_: std::fmt::Error) -> Self { E } }
            #[cfg(false)] impl E { pub fn absent() {} }
            impl E { pub fn work() { if true { fn nested() {} nested() } } }
            #[derive(Clone)]
            #[derive(Debug)] pub struct Twice;
            macro_rules! dropped { ($($item:item)*) => {} }
            macro_rules! kept { ($($item:item)*) => { $($item)* } }
            dropped! { pub fn either() {} }
            kept! { pub fn either() {} }",
        );
        sandbox.write(
            "src/main.rs",
            "struct M;\nimpl M { fn run() { app::E::work() } }\nfn main() { M::run() }",
        );
        sandbox.run("record").exits(0);
        let expected = [
            "app::<E as From<std::io::Error>>::from at src/lib.rs:2",
            "app::<E as From<std::fmt::Error>>::from at src/lib.rs:3",
            "app::E::work at src/lib.rs:5",
            "app::{derive Clone for Twice} at src/lib.rs:6",
            "app::{derive Debug for Twice} at src/lib.rs:7",
            "app::either at src/lib.rs",
            "app::M::run at src/main.rs:2",
        ];
        assert_places(&sandbox, PROFILES, &expected);
    }
}
