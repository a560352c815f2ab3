//! Each rule gives the first cause of its slow build, and is silent on its near miss.

use crate::report::report;
use crate::slow_builds::{self, Workspace, with_every_case};
use crate::support::*;
use serde_json::Value;

/// Records `workspace`, and returns the causes in a report that has no sources to read.
fn causes(workspace: &Workspace) -> Vec<Value> {
    let sandbox = Sandbox::new();
    let root = sandbox.path("work");
    workspace.write(&root);
    let record = |options: &str| {
        let mut command = sandbox.mmprof("record -o ../target/mmprof/profiles");
        command.current_dir(&root).args(options.split_whitespace());
        command
    };
    let mut measured = record("--");
    if workspace.change.is_some() {
        run(record("--rebuild --").args(workspace.command.split(' '))).exits(0);
        measured = record("--rebuild --");
    }
    workspace.prepare(&root, &mut measured);
    run(&mut measured).exits(0);
    std::fs::remove_dir_all(root).unwrap();
    let mut report = report(&sandbox);
    serde_json::from_value(report["causes"].take()).unwrap()
}

fn applies(rule: &str, workspace: &Workspace, location: &str) {
    let mut causes = causes(workspace);
    let all = Value::from(causes.clone());
    // A busy machine stretches routine work, such as linking, which then ranks higher.
    causes.retain(|cause| !cause["remedy"].is_null());
    let (cause, remedy) =
        (&causes.first().unwrap_or_else(|| panic!("{all:#}")), &causes[0]["remedy"]);
    assert!(remedy["rule"] == rule && remedy["location"] == location, "{all:#}");
    assert!(cause["advice"] != "" && remedy["max_gain"].as_u64() <= cause["time"].as_u64());
}

fn is_silent(rule: &str, workspace: &Workspace) {
    for cause in causes(workspace) {
        assert_ne!(cause["remedy"]["rule"], rule, "{cause:#}");
        assert_eq!(cause["remedy"].is_null(), cause["advice"] == "", "{cause:#}");
    }
}

macro_rules! tests {
    ($($case:ident)*) => {$(
        mod $case {
            use super::slow_builds::$case;

            #[test]
            fn applies() {
                super::applies(&stringify!($case).replace('_', "-"), &$case().slow, $case().location);
            }

            #[test]
            fn is_silent_on_a_near_miss() {
                super::is_silent(&stringify!($case).replace('_', "-"), &$case().near_miss);
            }
        }
    )*};
}
with_every_case!(tests);
