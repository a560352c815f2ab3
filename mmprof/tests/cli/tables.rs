//! `export --format parquet`, read by DuckDB.

use crate::support::*;
use serde_json::{Value, json};

/// The rows of the last of `queries`. `None` without DuckDB.
fn ask(sandbox: &Sandbox, queries: &str) -> Option<Value> {
    let python = sandbox.python("import duckdb", "Python's `duckdb` package")?;
    let script = "import duckdb, json, sys; print(json.dumps(duckdb.sql(sys.argv[1]).fetchall(), default=str))";
    let views = ["units", "labels", "items", "events"].map(|table| {
        let exists =
            sandbox.path(&format!("tables/{table}")).read_dir().is_ok_and(|it| it.count() > 0);
        let files =
            format!("read_parquet('tables/{table}/**/*.parquet', hive_partitioning = true)");
        if exists { format!("CREATE VIEW {table} AS FROM {files};") } else { String::new() }
    });
    Some(
        run(sandbox.command(&python, "-c").arg(script).arg(views.concat() + queries))
            .exits(0)
            .json(),
    )
}

#[test]
fn the_tables_add_up_to_the_summary_and_answer_the_queries_in_the_docs() {
    let sandbox = Sandbox::new();
    let manifest = "[workspace]\nexclude = ['dep']\n[dependencies]\ndep.path = 'dep'";
    sandbox.package(".", "app", manifest, "#[derive(Debug)] pub struct A;");
    sandbox.package("dep", "dep", "", "");
    sandbox.write("src/main.rs", "fn main() {}");
    sandbox.run("record -o build -- check").exits(0);
    sandbox.run("archive put abc/check build --date 2026-03-14T23:30:00-01:00").exits(0);
    sandbox.run("export build abc --format parquet --events -o tables").exits(0);
    assert!(sandbox.path("tables/items/date=2026-03-15").is_dir());

    let crates = sandbox.run("summarize build --by crate --sort name --format json").json();
    let crates = crates["rows"].as_array().unwrap().iter();
    let expected = Value::from_iter(crates.map(|row| json!([row["key"], row["self_time"]])));
    for (table, key) in [("labels", "build#%"), ("items", "abc/check"), ("events", "abc/check")] {
        let sums = format!(
            "SELECT units.crate, sum(self_time) FROM {table} JOIN units USING (key, profile) WHERE key LIKE '{key}' GROUP BY ALL ORDER BY ALL"
        );
        let Some(sums) = ask(&sandbox, &sums) else { return };
        assert_eq!(sums, expected, "{table}");
    }

    let docs = include_str!("../../../docs/parquet.md");
    let queries = Vec::from_iter(docs.split("```").filter_map(|it| it.strip_prefix("sql\n")));
    for query in &queries[1..4] {
        let views = queries[0].replace("CREATE", "CREATE OR REPLACE");
        assert_ne!(ask(&sandbox, &(views + query)).unwrap(), json!([]), "{query}");
    }
    let columns = ask(&sandbox, "SELECT DISTINCT column_name FROM duckdb_columns").unwrap();
    for column in columns.as_array().unwrap() {
        assert!(docs.contains(&format!("`{}`", column[0].as_str().unwrap())), "{column}");
    }
}

#[test]
fn exporting_a_key_again_replaces_its_rows() {
    let sandbox = Sandbox::new();
    sandbox.write("old.mm_profdata", plain()).write("new.mm_profdata", odd_labels());
    sandbox.run("archive put a old --date 2026-01-01T00:00:00Z").exits(0);
    sandbox.run("archive put b old --date 2026-01-01T00:00:00Z").exits(0);
    sandbox.run("export a b --format parquet --events -o tables").exits(0);
    sandbox.run("archive put a new --date 2026-01-02T00:00:00Z --force").exits(0);
    sandbox.run("export absent a --format parquet -o tables").exits(1).tells("`absent`");

    let labels = "SELECT date, list(label ORDER BY label) FROM labels WHERE key = 'a' GROUP BY ALL";
    let Some(labels) = ask(&sandbox, labels) else { return };
    let mut expected = ODD_LABELS;
    expected.sort_unstable();
    assert_eq!(labels, json!([["2026-01-02", expected]]));
    let events = "SELECT key, label, depth, start_time, wall_time, self_time FROM events ORDER BY start_time";
    assert_eq!(
        ask(&sandbox, events).unwrap(),
        json!([
            ["b", "compile", 0, 0, 1000, 300],
            ["b", "parse", 1, 100, 300, 300],
            ["b", "check", 1, 500, 400, 400]
        ])
    );
}

#[test]
fn builds_are_told_apart_by_what_they_are_and_not_by_their_path() {
    let sandbox = Sandbox::new();
    sandbox.package(".", "app", "[workspace]", "");
    for _ in 0..2 {
        sandbox.run("record -- check").exits(0);
        sandbox.run("export target/mmprof/profiles --format parquet -o tables").exits(0);
    }
    std::fs::rename(sandbox.path("target/mmprof/profiles"), sandbox.path("moved")).unwrap();
    sandbox.run("export moved --format parquet -o tables").exits(0);
    let Some(builds) = ask(&sandbox, "SELECT count(*), count(DISTINCT key) FROM units") else {
        return;
    };
    assert_eq!(builds, json!([[2, 2]]));
}
