//! A marker in each place that can hold a secret reaches no output and no store.

use crate::support::*;
use std::io::Read;
use std::path::Path;

const MARKER: &str = "zqXmark";

const SOURCE: &str = r#"
#[path = "OUTSIDE/outside.rs"] mod outside;
const TOKEN: &str = env!("TOKEN");
fn main() {
    let word = std::env::args().last().unwrap();
    match word.as_str() { TOKEN => outside::go(), "zqXmark in a literal" => println!("zqXmark"), _ => {} }
    if let b"zqXmark in bytes" = word.as_bytes() { outside::go() }
}"#;

/// A workspace in a home directory, with a source file outside it.
fn workspace() -> Sandbox {
    let sandbox = Sandbox::new();
    let home = sandbox.path(&format!("home-{MARKER}"));
    sandbox.package(&format!("home-{MARKER}/app"), "app", "[workspace]", "");
    sandbox.write(&format!("home-{MARKER}/outside.rs"), "pub fn go() { [1].map(|it: u8| it); }");
    sandbox.write(
        &format!("home-{MARKER}/app/src/main.rs"),
        SOURCE.replace("OUTSIDE", home.to_str().unwrap()),
    );
    sandbox
}

fn in_workspace(sandbox: &Sandbox, mut command: std::process::Command) -> Ran {
    let flags = format!("--cfg key=\"{MARKER}\" -Clink-arg=-L/{MARKER} -Aunexpected_cfgs");
    command.current_dir(sandbox.path(&format!("home-{MARKER}/app")));
    run(command.env("TOKEN", MARKER).env("RUSTFLAGS", flags)).exits(0)
}

/// Returns the contents of a file, decompressed.
fn contents(path: &Path) -> Vec<u8> {
    let (bytes, mut plain) = (std::fs::read(path).unwrap(), Vec::new());
    match path.extension().unwrap_or_default().to_str().unwrap() {
        "mmz" => drop(analyzeme::unpack(&bytes[..], &mut plain).unwrap()),
        "zst" => plain = zstd::decode_all(&bytes[..]).unwrap(),
        // Perfetto's packets are compressed in streams of their own.
        "pftrace" => {
            for start in (0..bytes.len()).filter(|&at| bytes[at] == 0x78) {
                let _ = flate2::read::ZlibDecoder::new(&bytes[start..]).read_to_end(&mut plain);
            }
            assert!(plain.len() > bytes.len());
        }
        _ => plain = bytes,
    }
    plain
}

/// Returns the spellings of the marker that are in the files under `path`, and how many files there are.
fn search(path: &Path) -> (Vec<String>, usize) {
    let numbers =
        |suffix: &str| Vec::from_iter(MARKER.bytes().map(|it| format!("{it}{suffix}"))).join(", ");
    let hex = String::from_iter(MARKER.bytes().map(|it| format!("{it:02x}")));
    let files = walkdir::WalkDir::new(path).into_iter().flatten().filter(|it| it.path().is_file());
    let (mut found, mut count) = (Vec::new(), 0);
    for file in files {
        let text = String::from_utf8_lossy(&contents(file.path())).into_owned();
        for spelling in [MARKER.to_owned(), numbers(""), numbers("_u8"), hex.clone()] {
            let around = |at: usize| {
                text.get(at.saturating_sub(80)..at).unwrap_or_default().to_owned() + &spelling
            };
            found.extend(
                text.find(&spelling).map(|at| format!("{}: {}", file.path().display(), around(at))),
            );
        }
        count += 1;
    }
    (found, count)
}

/// Writes every output of the recording at `input`, which is an absolute path, and searches them.
fn assert_outputs_are_clean(sandbox: &Sandbox, input: &Path) {
    let profile = walkdir::WalkDir::new(input).into_iter().flatten().map(|it| it.into_path());
    let profile = profile.filter(|it| it.extension().is_some_and(|it| it == "mm_profdata"));
    let profile = profile.max_by_key(|it| it.metadata().unwrap().len()).unwrap();
    let mut lines = vec![
        "report --format html",
        "report --format markdown",
        "report --format json",
        "report",
        "summarize --format json",
        "summarize --by item --top 0 --format json",
        "summarize --by arg --top 0 --format csv",
        "generics --copies 10 --format json",
        "export --format chrome",
        "export --format perfetto",
        "export --format flamegraph",
    ];
    lines.push("events --format json");
    std::fs::create_dir(sandbox.path("out")).unwrap();
    for (number, line) in lines.iter().enumerate() {
        let extension = if line.contains("perfetto") { "pftrace" } else { "txt" };
        let input = if line.starts_with("events") { &profile } else { input };
        run(sandbox.mmprof(&format!("{line} -o out/{number}.{extension}")).arg(input)).exits(0);
    }
    run(sandbox.mmprof("archive put key --store out/store").arg(input)).exits(0);
    #[cfg(feature = "classic")]
    run(sandbox
        .command(env!("CARGO_BIN_EXE_crox"), "")
        .arg(&profile)
        .current_dir(sandbox.path("out")))
    .exits(0);
    #[cfg(feature = "parquet")]
    if let Some(python) = sandbox.python("import duckdb", "Python's `duckdb` package") {
        run(sandbox.mmprof("export --format parquet --events -o tables").arg(input)).exits(0);
        let script = "import duckdb, glob\nfor n, f in enumerate(glob.glob('tables/**/*.parquet', recursive=True)): duckdb.read_parquet(f).write_csv(f'out/{n}.csv')\nassert n == 3";
        run(sandbox.command(&python, "-c").arg(script)).exits(0);
    }
    let (found, count) = search(&sandbox.path("out"));
    assert!(found.is_empty() && count > lines.len(), "{found:#?}");
    assert!(sandbox.text("out/11.txt").contains("~ app["), "the names of items stay");
}

#[test]
fn a_recording_and_its_outputs_hold_no_secret() {
    let sandbox = workspace();
    let line = format!("record -- run --bin app --config env.KEY='{MARKER}' -- --token {MARKER}");
    in_workspace(&sandbox, sandbox.mmprof(&line)).prints("`cargo run --bin app --config #");
    let recording = sandbox.path(&format!("home-{MARKER}/app/target/mmprof/profiles"));
    assert_eq!(search(&recording).0, [""; 0]);
    run(sandbox.mmprof("check").arg(&recording)).exits(0);

    std::fs::write(recording.join(".env"), MARKER).unwrap();
    sandbox.write("linked.stats.json", MARKER);
    std::os::unix::fs::symlink(sandbox.path("linked.stats.json"), recording.join("a.stats.json"))
        .unwrap();
    run(sandbox.mmprof("archive put other").arg(&recording))
        .exits(0)
        .tells(".env`")
        .tells("a link: `");
    assert_outputs_are_clean(&sandbox, &recording);
}

/// Release 12.2.0 stored profiles as rustc wrote them, and whole command lines.
#[test]
fn the_outputs_of_a_bare_profile_and_an_older_log_hold_no_secret() {
    let sandbox = workspace();
    let bare = sandbox.path(&format!("home-{MARKER}/bare"));
    let mut cargo =
        sandbox.command("cargo", "rustc --bin app -- -Zself-profile-events=default,args");
    cargo.arg(format!("-Zself-profile={}", bare.display())).env("RUSTC_BOOTSTRAP", "1");
    in_workspace(&sandbox, cargo);
    assert_eq!(search(&bare).0.len(), 3, "rustc writes the marker as text, bytes and typed bytes");
    assert_outputs_are_clean(&sandbox, &bare);

    let unit = serde_json::json!({"name": "app", "end": 5, "status": "succeeded", "reason": format!("the file `/{MARKER}/a.rs` has changed")});
    let log = serde_json::json!({
        "version": 1, "command": format!("cargo run --config env.K=\"a {MARKER}\" -- {MARKER}"), "start_time": 0,
        "wall_time": 9, "status": "succeeded", "cores": 1, "scope": "rebuild", "units": [unit], "packages": [],
    });
    std::fs::write(bare.join("mmprof-build.json"), log.to_string()).unwrap();
    std::fs::remove_dir_all(sandbox.path("out")).unwrap();
    let _ = std::fs::remove_dir_all(sandbox.path("tables"));
    assert_outputs_are_clean(&sandbox, &bare);
}

#[test]
fn a_comparison_notices_a_flag_that_it_cannot_show() {
    let sandbox = Sandbox::new();
    sandbox.package(".", "app", "[workspace]", "");
    for (directory, value) in [("a", "one"), ("same", "one"), ("b", "two")] {
        let mut record = sandbox.mmprof(&format!("record -o {directory} -- check"));
        run(record.env("RUSTFLAGS", format!("--cfg {value}"))).exits(0);
    }
    let told = |change| sandbox.run(&format!("diff a {change}")).stdout;
    assert!(told("b").contains("the flags went from `others #") && !told("b").contains("two"));
    assert!(!told("same").contains("the flags"));
}
