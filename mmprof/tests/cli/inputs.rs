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

#[test]
fn two_stems_never_stand_for_one_profile() {
    let sandbox = Sandbox::new();
    sandbox.write("run.mm_profdata", plain());
    sandbox
        .run("diff run.before run.after --metric time --fail-above 5")
        .exits(1)
        .tells("`run.before`");
    sandbox
        .write("run.before.mm_profdata", plain())
        .write("run.after.mm_profdata", compilation(900));
    sandbox
        .run("diff run.before run.after --metric time --fail-above 5")
        .exits(1)
        .prints("+50.00%");
}

#[test]
fn a_profile_counts_once_in_all_its_forms() {
    let sandbox = Sandbox::new();
    sandbox.write("all/app.v1.mm_profdata", plain());
    for packed in ["app.v1.mmz", "app.v1.mm_profdata.mmz", "other.mmz"] {
        sandbox.run(&format!("pack all/app.v1 -o all/{packed}")).exits(0);
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink("app.v1.mm_profdata", sandbox.path("all/latest.mm_profdata"))
        .unwrap();
    sandbox.run("archive put key all").exits(0);
    for inputs in ["all", "all/app.v1.mmz all/app.v1", "key"] {
        sandbox.run(&format!("summarize {inputs} --format csv")).prints("check,400,400,1,");
    }
    sandbox.run("diff all all/app.v1").prints("1.00µs -> 1.00µs");

    // A later recording under the same name is another profile.
    std::fs::remove_file(sandbox.path("all/other.mmz")).unwrap();
    sandbox.write("all/app.v1.mm_profdata", compilation(50));
    sandbox.run("summarize all --format csv").prints("check,450,450,2,");
}

#[cfg(unix)]
#[test]
fn no_output_is_more_readable_than_its_input() {
    use std::fs::{Permissions, set_permissions};
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::new();
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    sandbox.write("secret.mm_profdata", plain()).write("open.mm_profdata", plain());
    sandbox.write("replaced", "old");
    set_permissions(sandbox.path("secret.mm_profdata"), Permissions::from_mode(0o600)).unwrap();
    sandbox.run("archive put key secret --store store").exits(0);
    for (line, output) in [
        ("pack secret -o OUT", "a"),
        ("repair secret -o OUT", "b"),
        ("summarize open secret --format json -o OUT", "replaced"),
        ("diff open secret -o OUT", "c"),
        ("export secret --format chrome -o OUT", "d"),
        ("summarize key --store store -o OUT", "e"),
        ("archive get key --store store -o back", "back/secret.mm_profdata"),
    ] {
        sandbox.run(&line.replace("OUT", output)).exits(0);
        assert_eq!(mode(&sandbox.path(output)), 0o600, "{line}");
    }
    let redirected = std::fs::File::open(sandbox.path("secret.mm_profdata")).unwrap();
    run(sandbox.mmprof("pack - -o f").stdin(redirected)).exits(0);
    assert_eq!(mode(&sandbox.path("f")), 0o600);
    sandbox.run("pack open -o g").exits(0);
    assert_eq!(mode(&sandbox.path("g")), mode(&sandbox.path("open.mm_profdata")));
}

#[cfg(unix)]
#[test]
fn an_input_that_is_overwritten_while_it_is_read_is_an_error() {
    use std::io::Read;
    use std::process::Stdio;
    let ticks = |times: std::ops::Range<u64>| {
        profile(|builder| times.for_each(|time| _ = builder.instant("Tick", "tick", 1, time)))
    };
    let bytes = ticks(0..50_000);
    // The loss of whole pages raises a signal. The loss of one byte, and a longer profile, do not.
    for new_bytes in [&[][..], &bytes[..bytes.len() - 1], &ticks(7..60_000)] {
        let sandbox = Sandbox::new();
        let mut command = sandbox.write("app.mm_profdata", &bytes).mmprof("events app");
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // It has started, and the full pipe keeps it from finishing.
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        sandbox.write("app.mm_profdata", new_bytes);
        let output = child.wait_with_output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{stderr}");
        assert!(stderr.contains("`app.mm_profdata` shrank or was overwritten"), "{stderr}");
    }
}
