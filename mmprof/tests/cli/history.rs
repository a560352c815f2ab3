//! `history`.

use crate::report::each;
use crate::support::*;
use serde_json::json;

const HOSTILE: &str = "=</script><img src=x onerror=alert(1)>";

fn put(sandbox: &Sandbox, key: &str, day: usize, time: u64, calls: u64) {
    let work = profile(|builder| {
        builder.interval("Query", "parse\x1Eapp::steady", 1, 0, 500, |_| {});
        let (label, each) = (format!("{HOSTILE}\x1Eapp::grows"), (time - 500) / calls);
        for start in (0..calls).map(|call| 500 + call * each) {
            builder.interval("Query", &label, 1, start, start + each, |_| {});
        }
    });
    let put = format!("archive put {key} app --date 2026-03-{:02}T12:00:00Z", day + 1);
    sandbox.write("app.mm_profdata", work).run(&put).exits(0);
}

/// The names run against the dates. `check` has an outlier at `c6`, and a step at `c3`.
fn history(prefix: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let times = [1000, 1010, 990, 1900, 1000, 1010, 1300, 1320, 1290, 1300];
    for (day, time) in times.into_iter().enumerate() {
        put(
            &sandbox,
            &format!("{prefix}c{}/check", 9 - day),
            day,
            time,
            if day < 6 { 1 } else { 2 },
        );
    }
    put(&sandbox, &format!("{prefix}c0/doc"), 9, 700, 1);
    sandbox
}

#[test]
fn a_lasting_step_is_found_from_the_summaries_alone() {
    let sandbox = history("");
    let files = walkdir::WalkDir::new(sandbox.path("data")).into_iter().flatten();
    for packed in files.filter(|it| it.path().extension().is_some_and(|it| it == "mmz")) {
        std::fs::remove_file(packed.path()).unwrap();
    }
    for (metric, before, after) in [("time", 1000, 1300), ("count", 2, 3)] {
        let found = sandbox.run(&format!("history --metric {metric} --format json")).json();
        assert_eq!(each(&found["series"], "name"), json!(["check", "doc"]));
        assert_eq!(each(&found["steps"], "key"), json!(["c3/check"]));
        let step = &found["steps"][0];
        assert_eq!([&step["before"], &step["after"]], [before, after]);
        assert_eq!(each(&step["growth"]["items"], "key"), json!(["app::grows"]));
        assert_eq!(each(&step["growth"]["labels"], "key"), json!([HOSTILE]));
    }
    sandbox
        .run("history")
        .exits(0)
        .prints("▁▁▁█▁▁▃▄▃▃ check")
        .prints("(+30.0%) after `c4/check` and up to `c3/check`");
    sandbox.run("history --min-step 40").exits(0).prints("No lasting step");
    let row = "check,c3/check,2026-03-07T12:00:00Z,1300,ns,1000,1300,";
    sandbox.run("history --format csv").exits(0).prints(row);
    sandbox.run("history --format html -o page.html").exits(0);
    sandbox.run("history --metric count --format html -o count.html").exits(0);
    sandbox.use_page(include_str!("use_history.py"), "page.html", HOSTILE);
}

#[test]
fn the_sum_of_small_items_is_not_named_as_what_grew() {
    let sandbox = Sandbox::new();
    for (day, items) in [1000, 1000, 2000, 2000].into_iter().enumerate() {
        let work = profile(|builder| {
            for at in 0..items {
                builder.interval("Query", &format!("typeck\x1Eapp::f{at}"), 1, at, at + 1, |_| {});
            }
        });
        let put = format!("archive put c{day}/check app --date 2026-03-0{}T12:00:00Z", day + 1);
        sandbox.write("app.mm_profdata", work).run(&put).exits(0);
    }
    let growth = &sandbox.run("history --metric count --format json").json()["steps"][0]["growth"];
    assert_eq!((each(&growth["labels"], "key"), &growth["items"]), (json!(["typeck"]), &json!([])));
}

#[test]
fn steady_growth_of_a_count_is_found() {
    let sandbox = Sandbox::new();
    for (day, calls) in [1000, 1004, 1008, 1012, 1100, 1200, 1300].into_iter().enumerate() {
        put(&sandbox, &format!("c{day}/check"), day, 5000, calls);
    }
    let steps = &sandbox.run("history --metric count --format json").json()["steps"];
    assert_eq!(
        each(steps, "previous_key"),
        json!(["c0/check", "c3/check", "c4/check", "c5/check"])
    );
    assert_eq!(each(steps, "is_gradual"), json!([true, false, false, false]));
}

#[test]
fn a_key_that_cannot_be_used_is_named_and_left_out() {
    let sandbox = history("main/");
    put(&sandbox, "main2/c0/check", 0, 9000, 1);
    sandbox.write("notes/a.items.json", "{}").run("archive put main/notes/check notes").exits(0);
    sandbox.write("cut.mm_profdata", &plain()[..plain().len() - 30]);
    sandbox.run("archive put main/cut/check cut").exits(0);
    sandbox.write("data/mmprof/archive/main/c9/check/mmprof-manifest.json", "{");

    let ran = sandbox.run("history main --format json").exits(0);
    let found =
        ran.tells("`main/notes/check`").tells("`main/cut/check`").tells("`main/c9/check`").json();
    assert_eq!(each(&found["series"], "name"), json!(["check", "doc"]));
    assert_eq!(found["series"][0]["points"].as_array().unwrap().len(), 9);
    assert_eq!(each(&found["steps"], "key"), json!(["main/c3/check"]));
    sandbox.run("history main2 --metric cpu").exits(1).tells("mmprof record");
    sandbox.run("history absent").exits(1).tells("no such keys");
}
