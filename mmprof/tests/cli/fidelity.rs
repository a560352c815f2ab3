//! `record` against plain cargo, in the same workspaces.

use crate::report::{each, report};
use crate::support::*;
use serde_json::json;
use std::collections::BTreeSet;

/// The wrapper and the runner write what they were used for to `used.log`, outside the package.
const WRAPPER: &str =
    r#"[ -z "$CARGO_CRATE_NAME" ] || echo "wrapped $CARGO_CRATE_NAME" >> "$USED"; exec "$@""#;
const RUNNER: &str = r#"echo "ran with $1" >> "$USED"; shift; exec "$@""#;
const HELLO: &str = r#"fn main() { println!("> hello") }"#;

struct Case {
    name: &'static str,
    /// Files to add. `HOST` stands for this machine's target.
    files: &'static [(&'static str, &'static str)],
    variables: &'static [(&'static str, &'static str)],
    record: &'static str,
    cargo: &'static str,
    /// A line that plain cargo must leave in the output or in `used.log`, or the case tests nothing.
    expected: &'static str,
}

const PLAIN: Case =
    Case { name: "", files: &[], variables: &[], record: "", cargo: "run", expected: "> hello" };

#[derive(Debug, PartialEq)]
struct Observed {
    has_succeeded: bool,
    /// The lines that the program printed, and the uses of the wrapper and the runner.
    lines: BTreeSet<String>,
    packages_built: BTreeSet<String>,
}

fn observe(sandbox: &Sandbox, mut command: std::process::Command, case: &Case) -> Observed {
    let log = sandbox.write("used.log", "").path("used.log");
    command.current_dir(sandbox.path("app")).env("USED", log).env("CARGO_TERM_COLOR", "never");
    let host = host(sandbox).to_uppercase().replace('-', "_");
    command.envs(case.variables.iter().map(|(name, value)| (name.replace("HOST", &host), value)));
    let Ran { code, stdout, stderr } = run(&mut command);
    let (output, used) = (stdout + &stderr, sandbox.text("used.log"));
    println!("{output}");
    let printed = output.lines().filter(|line| line.starts_with("> "));
    let built = output.lines().filter_map(|line| line.strip_prefix("   Compiling "));
    Observed {
        has_succeeded: code == Some(0),
        lines: printed.chain(used.lines()).map(String::from).collect(),
        packages_built: built.map(String::from).collect(),
    }
}

fn host(sandbox: &Sandbox) -> String {
    run(&mut sandbox.command("rustc", "--print host-tuple")).stdout.trim().to_owned()
}

fn assert_agree(cases: &[Case]) {
    for case in cases {
        let sandbox = Sandbox::new();
        sandbox.package("app", "app", "[workspace]", "");
        sandbox.write("app/src/main.rs", HELLO).script("app/tools/wrap", WRAPPER);
        sandbox.script("app/tools/run", RUNNER);
        for (path, text) in case.files {
            sandbox.write(&format!("app/{path}"), text.replace("HOST", &host(&sandbox)));
        }
        let cargo = || observe(&sandbox, sandbox.command("cargo", case.cargo), case);
        let plain = cargo();
        assert!(case.expected.is_empty() != plain.has_succeeded, "{}: {plain:?}", case.name);
        assert!(
            !plain.has_succeeded || plain.lines.contains(case.expected),
            "{}: {plain:?}",
            case.name
        );
        let record = sandbox.mmprof(&format!("record -o before {} -- {}", case.record, case.cargo));
        assert_eq!(observe(&sandbox, record, case), plain, "{}", case.name);
        assert!(!plain.has_succeeded || cargo().packages_built.is_empty(), "{}", case.name);
    }
}

const CONFIG: &str = ".cargo/config.toml";

#[test]
fn the_same_runner_runs() {
    let case = |name, files| Case { name, files, expected: "ran with mine", ..PLAIN };
    assert_agree(&[
        case(
            "included",
            &[
                (CONFIG, "include = ['../ci/more.toml']"),
                ("ci/more.toml", "target.HOST.runner = ['tools/run', 'mine']"),
            ],
        ),
        case(
            "for a cfg of rustflags",
            &[(
                CONFIG,
                "build.rustflags = ['--cfg', 'boxed']\ntarget.'cfg(boxed)'.runner = 'tools/run mine'",
            )],
        ),
        case(
            "a triple beats a cfg",
            &[(
                CONFIG,
                "target.'cfg(unix)'.runner = 'tools/run other'\ntarget.HOST.runner = 'tools/run mine'",
            )],
        ),
        Case {
            expected: "> hello",
            ..case(
                "for a cfg that does not hold",
                &[(CONFIG, "target.'cfg(target_arch = \"wasm32\")'.runner = 'tools/run other'")],
            )
        },
        Case {
            variables: &[("CARGO_TARGET_HOST_RUNNER", "tools/run mine")],
            ..case("a variable beats a file", &[(CONFIG, "target.HOST.runner = 'tools/run other'")])
        },
        Case {
            cargo: "test --config ci/more.toml",
            ..case(
                "an argument, for tests and doctests",
                &[
                    ("ci/more.toml", "target.HOST.runner = 'tools/run mine'"),
                    ("src/lib.rs", "//! ```\n//! ```"),
                ],
            )
        },
    ]);
}

#[test]
fn two_runners_that_both_apply_run_nothing() {
    let sandbox = Sandbox::new();
    sandbox.package(".", "app", "[workspace]", "");
    sandbox
        .write("src/main.rs", HELLO)
        .write(CONFIG, "[target]\n'cfg(unix)'.runner = 'env'\n'cfg(all())'.runner = 'nice'");
    assert!(!sandbox.run("record -- run").exits(1).tells("both apply").stderr.contains("> hello"));
}

#[test]
fn the_same_wrapper_runs() {
    const DIRECT: &[(&str, &str)] = &[(CONFIG, "build.rustc-wrapper = 'tools/wrap'")];
    let case = |name, files| Case { name, files, expected: "wrapped app", ..PLAIN };
    assert_agree(&[
        case(
            "included",
            &[
                (CONFIG, "include = ['../ci/more.toml']\nbuild.jobs = 'default'"),
                ("ci/more.toml", "build.rustc-wrapper = 'tools/wrap'"),
            ],
        ),
        Case {
            variables: &[("CARGO_PKG_DESCRIPTION", "two\nlines here")],
            ..case(
                "beside a variable of several lines",
                &[(CONFIG, "build = { rustc-wrapper = 'tools/wrap', jobs = 'default' }")],
            )
        },
        Case { record: "--profiler counters", ..case("under counters", DIRECT) },
        Case {
            variables: &[("CARGO_BUILD_RUSTC_WRAPPER", "tools/wrap")],
            ..case("a variable", &[])
        },
        Case {
            variables: &[("RUSTC_WRAPPER", "")],
            expected: "> hello",
            ..case("turned off", DIRECT)
        },
    ]);
}

#[test]
fn the_program_sees_the_same_variables() {
    const MAIN: (&str, &str) = (
        "src/main.rs",
        r#"fn main() {
            let last = |path: &str| path.rsplit('/').next().unwrap().to_owned();
            println!("> {} {}", last(env!("CARGO_TARGET_DIR")), last(&std::env::var("CARGO_TARGET_DIR").unwrap()));
        }"#,
    );
    let case = |name, files| Case { name, files, expected: "> mine mine", ..PLAIN };
    assert_agree(&[
        case(
            "from a build script",
            &[
                MAIN,
                ("build.rs", r#"fn main() { println!("cargo:rustc-env=CARGO_TARGET_DIR=mine") }"#),
            ],
        ),
        case(
            "forced",
            &[MAIN, (CONFIG, "env.CARGO_TARGET_DIR = { value = 'mine', force = true }")],
        ),
        case(
            "relative",
            &[MAIN, (CONFIG, "env.CARGO_TARGET_DIR = { value = 'mine', relative = true }")],
        ),
    ]);
}

#[test]
fn the_program_is_the_one_that_stable_builds() {
    assert_agree(&[
        Case {
            name: "an unstable target feature, in a library that another uses",
            files: &[
                ("src/lib.rs", r#"pub fn has() -> bool { cfg!(target_feature = "x87") }"#),
                ("src/main.rs", r#"fn main() { println!("> {}", app::has()) }"#),
            ],
            expected: "> false",
            ..PLAIN
        },
        Case {
            name: "the variable",
            files: &[(
                "src/main.rs",
                r#"fn main() { println!("> {:?}", option_env!("RUSTC_BOOTSTRAP")) }"#,
            )],
            expected: "> None",
            ..PLAIN
        },
        Case {
            name: "symbols",
            files: &[(
                "src/main.rs",
                r#"#[inline(never)] fn marked() {}
                fn main() {
                    marked();
                    let (me, name) = (std::fs::read(std::env::current_exe().unwrap()).unwrap(), "6marked17H".to_lowercase());
                    println!("> {}\n> hello", me.windows(name.len()).any(|it| it == name.as_bytes()));
                }"#,
            )],
            record: "--events default",
            ..PLAIN
        },
        Case {
            name: "a nightly value",
            record: "--events default",
            cargo: "rustc --lib -- -Clinker-flavor=gnu-cc",
            expected: "",
            ..PLAIN
        },
        Case { name: "a nightly flag", cargo: "rustc --lib -- -Zthreads=1", expected: "", ..PLAIN },
        Case {
            name: "an error",
            files: &[("src/lib.rs", "fn a() -> u8 {}")],
            expected: "",
            ..PLAIN
        },
    ]);
}

/// `app` uses `middle`, which uses `base`. The wrapper runs `fault` for `base`, with `$args` set.
fn with_faulty_compiler(fault: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.package(".", "app", "[dependencies]\nmiddle.path = 'middle'\n[workspace]", "");
    sandbox.write("src/main.rs", "fn main() { middle::b() }");
    sandbox.package(
        "middle",
        "middle",
        "[dependencies]\nbase.path = '../base'",
        "pub fn b() { base::a() }",
    );
    sandbox.package("base", "base", "", "fn unused() {} pub fn a() {}");
    let body =
        format!("args=\"$*\"\nif [ \"$CARGO_CRATE_NAME\" = base ]; then {fault}\nfi\nexec \"$@\"");
    sandbox.script("wrap", &body);
    sandbox.write(".cargo/config.toml", "build.rustc-wrapper = './wrap'");
    sandbox
}

fn fallbacks(sandbox: &Sandbox) -> serde_json::Value {
    each(&report(sandbox)["units"], "fallback")
}

#[test]
fn a_compiler_that_fails_under_our_flags_runs_again_with_fewer() {
    let after_metadata = "\"$@\"; echo 'it panicked' >&2; exit 101";
    for (flag, failure, fallback, is_complete) in [
        ("default,args", after_metadata, "crashed-with-keys", true),
        ("default,args", "kill -KILL $$", "crashed-with-keys", true),
        ("self-profile", after_metadata, "failed-with-profiler", false),
        ("allow-features", "exit 1", "failed-with-profiler", false),
    ] {
        let sandbox = with_faulty_compiler(&format!("case $args in *{flag}*) {failure};; esac"));
        let ran = sandbox.run("record").exits(0).tells("warning: `base` ").prints("`base` ");
        assert_eq!(ran.stderr.matches("is never used").count(), 1, "{}", ran.stderr);
        assert_eq!(fallbacks(&sandbox), json!([fallback, null, null, null]));
        let gate =
            "diff target/mmprof/profiles target/mmprof/profiles --metric count --fail-above 1";
        sandbox.run(gate).exits(i32::from(!is_complete));
    }
}

#[test]
fn an_error_is_shown_once() {
    let sandbox = with_faulty_compiler(":");
    let ran = sandbox.write("base/src/lib.rs", "pub fn a() -> u8 {}").run("record").exits(1);
    assert_eq!(ran.stderr.matches("mismatched types").count(), 1, "{}", ran.stderr);
    assert_eq!(fallbacks(&sandbox), json!([null]));
}

#[test]
fn rust_1_89_builds_an_atomic_load() {
    let Some(toolchain) = rust_1_89() else { return };
    let sandbox = Sandbox::new();
    let source =
        "use std::sync::atomic::*; pub fn a(x: &AtomicU8) -> u8 { x.load(Ordering::SeqCst) }";
    sandbox.package(".", "app", "[workspace]", source);
    let rustc = toolchain.join("rustc");
    run(sandbox.mmprof("record").env("RUSTC", rustc))
        .exits(0)
        .tells("crashed the profiled compiler");
    assert_eq!(
        sandbox.path("").read_dir().unwrap().count(),
        ["Cargo.lock", "Cargo.toml", "src", "target"].len()
    );
    sandbox.run("summarize target/mmprof/profiles --top 0").exits(0).prints("type_of");
}

#[test]
fn keys_that_grow_without_end_are_dropped_and_reported() {
    let sandbox = Sandbox::new();
    let source = format!(
        "pub trait Step: Fn() {{ fn twice(self) -> impl Step; }}
        impl<F: Fn()> Step for F {{ fn twice(self) -> impl Step {{ move || self() }} }}
        pub fn all() {{ (|| ()){}() }}",
        ".twice()".repeat(17)
    );
    sandbox.package(".", "app", "[workspace]", &source);
    sandbox.run("record").exits(0).prints("the type built in `all`, which grows");
    let size = |entry: walkdir::DirEntry| entry.metadata().unwrap().len();
    let files = walkdir::WalkDir::new(sandbox.path("target/mmprof/profiles")).into_iter();
    assert!(files.flatten().map(size).sum::<u64>() < 10 << 20);
}

#[test]
fn a_cache_hit_makes_the_recording_incomplete() {
    let keep = "mkdir -p kept; cp target/mmprof/cache/debug/deps/*base-* kept";
    let restore = "cp kept/* target/mmprof/cache/debug/deps";
    for profiler in ["self-profile", "counters"] {
        let fault = format!("if [ -e kept ]; then {restore}; else \"$@\"; {keep}; fi; exit");
        let sandbox = with_faulty_compiler(&fault);
        sandbox.run(&format!("record --profiler {profiler} -o miss -- check")).exits(0);
        sandbox
            .run(&format!("record --profiler {profiler} -o hit -- check"))
            .exits(0)
            .tells("`base` left no profile");
        sandbox.run("diff miss miss --metric cpu --fail-above 900").exits(0);
        sandbox.run("diff miss hit --metric cpu --fail-above 900").exits(1).tells("prove nothing");
    }
}

#[test]
fn what_a_test_builds_with_cargo_is_still_recorded_later() {
    let sandbox = Sandbox::new();
    let test = r#"#[test] fn builds() {
        let mut cargo = std::process::Command::new(env!("CARGO"));
        assert!(cargo.args(["build", "--release"]).env("CARGO_INCREMENTAL", "0").status().unwrap().success());
    }"#;
    sandbox.package(".", "app", "[workspace]", test);
    sandbox.write("build.rs", "fn main() {}").run("record --runs 2 -- test --lib").exits(0);
    sandbox.run("record -- build --release").exits(0);
    let names = json!(["app (build script)", "app (build script run)", "app"]);
    assert_eq!(each(&report(&sandbox)["units"], "name"), names);
}

#[test]
fn a_recording_in_the_package_is_no_change_to_cargo_or_git() {
    for has_git in [false, true] {
        let sandbox = Sandbox::new();
        sandbox.package(".", "app", "[workspace]", "");
        sandbox.write("build.rs", "fn main() {}").write(".gitignore", "Cargo.lock");
        let git = |line| run(&mut sandbox.command("git", line)).exits(0).stdout;
        if has_git {
            git("init");
            git("add .");
        }
        sandbox.run("record --rebuild -o before").exits(0);
        sandbox.run("record --rebuild -o after").exits(0).prints("Everything was up to date");
        assert!(sandbox.text("target/CACHEDIR.TAG").starts_with("Signature: 8a477f59"));
        assert!(!has_git || git("ls-files --others --exclude-standard") == "target/CACHEDIR.TAG\n");
    }
}

#[test]
fn revisions_are_built_with_exactly_the_users_configuration() {
    let sandbox = Sandbox::new();
    let source = "const _: [&str; 2] = [env!(\"ABOVE\"), env!(\"PRIVATE\")];
        const _: () = assert!(option_env!(\"PLANTED\").is_none() && option_env!(\"EDITED\").is_none());";
    sandbox.package("home/repo/app", "app", "", source);
    sandbox.write("Cargo.toml", "workspace.exclude = ['home/repo']");
    sandbox
        .write("home/.cargo/config.toml", "env.ABOVE = '1'")
        .write("home/repo/.cargo/config.toml", "");
    let in_app = |mut command: std::process::Command| {
        run(command.current_dir(sandbox.path("home/repo/app")).env("TMPDIR", sandbox.path("tmp")))
            .exits(0)
    };
    sandbox.write("tmp/.cargo/config.toml", "env.PLANTED = '1'");
    for line in
        ["init ..", "add ..", "-c user.name=test -c user.email=test@example.com commit -m first"]
    {
        in_app(sandbox.command("git", line));
    }
    sandbox.write("home/repo/app/.cargo/config.toml", "env.PRIVATE = '1'");
    sandbox.write("home/repo/.cargo/config.toml", "env.EDITED = '1'");
    in_app(sandbox.mmprof("compare --base-rev HEAD --change-rev HEAD --runs 1 -- check"));
    assert_eq!(sandbox.path("home").read_dir().unwrap().count(), [".cargo", "repo"].len());
}
