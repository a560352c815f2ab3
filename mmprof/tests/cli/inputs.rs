//! Every command takes every kind of input.

use crate::support::*;

#[test]
fn an_archived_key_gives_what_its_profile_gives() {
    let sandbox = Sandbox::new();
    sandbox.write("app-111.mm_profdata", plain()).write("old/app-9.mm_profdata", compilation(9));
    sandbox.run("archive put new/check app-111 --store store").exits(0);
    sandbox.run("archive put base old --store store").exits(0);
    for line in [
        "export INPUT --format folded --items",
        "export INPUT --format flamegraph --base BASE",
        "export INPUT --format chrome",
        "export INPUT --format perfetto -o -",
        "events INPUT",
        "repair INPUT -o -",
        "pack INPUT -o -",
    ] {
        let output = |input, base| {
            let line = line.replace("INPUT", input).replace("BASE", base);
            sandbox.run(&format!("{line} --store store")).exits(0).stdout
        };
        assert_eq!(output("new/check", "base"), output("app-111", "old"), "{line}");
    }
    sandbox.run("check new --store store").exits(0).prints("3 intervals");
    sandbox.run("unpack new -o back --store store").exits(0);
    assert_eq!(sandbox.read("back"), plain());
}

#[test]
fn one_profile_of_a_key_can_be_named_as_the_error_suggests() {
    let sandbox = Sandbox::new();
    sandbox.write("two/a/x.mm_profdata", plain()).write("two/y.mm_profdata", odd_labels());
    sandbox.run("archive put some/key two --store store").exits(0);
    let stderr = sandbox.run("events some/key --store store").exits(1).stderr;
    for word in [stderr.rsplit('`').nth(1).unwrap(), "some/key/a/x.mm_profdata"] {
        assert_eq!(
            sandbox.run(&format!("events {word} --store store")).exits(0).stdout.lines().count(),
            3
        );
    }
}

#[test]
fn a_cause_is_told_once() {
    let stderr = Sandbox::new().run("summarize missing.mm_profdata").exits(1).stderr;
    assert_eq!(stderr.matches("os error 2").count(), 1, "{stderr}");
}
