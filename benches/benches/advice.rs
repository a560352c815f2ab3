//! What each rule's cure gains with plain cargo, beside what the report said that it could gain.

#[allow(dead_code, reason = "the near misses are for the tests")]
#[path = "../../mmprof/tests/cli/slow_builds.rs"]
mod slow_builds;

use benches::command::{Measured, measure, mmprof};
use benches::report::{Race, Spread, heading, is_selected, row};
use slow_builds::{Case, Workspace, with_every_case};
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

const ROUNDS: usize = 5;

/// Builds `workspace` in `root` with `program`, which gets `options` before cargo's arguments.
fn build(workspace: &Workspace, root: &Path, program: &OsStr, options: &[&str]) -> Measured {
    let command = || {
        let mut command = Command::new(program);
        command.current_dir(root).args(options);
        command
    };
    workspace.write(root);
    if workspace.change.is_some() {
        measure(command().args(workspace.command.split(' ')));
    }
    let mut measured = command();
    workspace.prepare(root, &mut measured);
    measure(&mut measured)
}

/// Returns the gain in seconds that `rule` predicts.
fn predicted(rule: &str, workspace: &Workspace, mmprof: &Path) -> f64 {
    let root = tempfile::tempdir().unwrap();
    let options: &[_] =
        if workspace.change.is_some() { &["record", "--rebuild", "--"] } else { &["record", "--"] };
    build(workspace, root.path(), mmprof.as_ref(), options);
    let report = mmprof_core::Build::open(root.path().join("target/mmprof/profiles"))
        .unwrap()
        .report()
        .unwrap();
    let mut remedies = report.causes.iter().filter_map(|cause| cause.remedy.as_ref());
    remedies.find(|it| it.rule == rule).unwrap_or_else(|| panic!("`{rule}` was silent")).max_gain
        as f64
        / 1e9
}

fn race(rule: &str, Case { slow, cured, .. }: Case, mmprof: &Path) {
    let race = Race::run(2, ROUNDS, |rival| {
        let root = tempfile::tempdir().unwrap();
        build([&slow, &cured][rival], root.path(), env!("CARGO").as_ref(), &[]).time
    });
    let gains = race.0[0].iter().zip(&race.0[1]).map(|(slow, cured)| slow - cured);
    row(&[
        format!("`{rule}`"),
        format!("{:.2}", race.median(0)),
        format!("{:.2}", predicted(rule, &slow, mmprof)),
        Spread::of(gains).show(2),
    ]);
}

fn main() {
    let mmprof = mmprof();
    heading(
        "Seconds of wall time: median (minimum to maximum)",
        &["rule", "plain build", "gains at most", "gained"],
    );
    macro_rules! races {
        ($($case:ident)*) => {$(
            let rule = stringify!($case).replace('_', "-");
            // The tests already build every case, so a quick run takes one.
            if is_selected(&rule) && (!benches::IS_QUICK || rule == "many-impls") {
                race(&rule, slow_builds::$case(), &mmprof);
            }
        )*};
    }
    with_every_case!(races);
}
