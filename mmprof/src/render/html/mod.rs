//! Renders a report or a history as one HTML page. All data from a build is embedded as JSON, and
//! the script inserts it into the page only as text.

mod flame;
mod name;
mod report;

use anyhow::Result;
use mmprof_core::{Build, Report};
use serde_json::Value;
use std::io::Write;

const STYLE: &str = include_str!("style.css");
const ELEMENTS: &str = include_str!("elements.js");
const SCRIPTS: [&str; 5] = [
    ELEMENTS,
    include_str!("table.js"),
    include_str!("timeline.js"),
    include_str!("flame.js"),
    include_str!("page.js"),
];

pub(super) fn write_page(out: &mut dyn Write, build: &Build, report: &Report) -> Result<()> {
    let (body, script) = (include_str!("page.html"), SCRIPTS.join("\n"));
    fill(out, "report", body, STYLE, &script, &report::data(build, report))
}

pub(super) fn write_history_page(out: &mut dyn Write, data: &Value) -> Result<()> {
    let style = [STYLE, include_str!("history.css")].concat();
    let script = [ELEMENTS, include_str!("history.js")].join("\n");
    fill(out, "history", include_str!("history.html"), &style, &script, data)
}

fn fill(
    out: &mut dyn Write,
    command: &str,
    body: &str,
    style: &str,
    script: &str,
    data: &Value,
) -> Result<()> {
    // In a script element, only `<` can start anything but data.
    let data = data.to_string().replace('<', "\\u003c");
    let page = include_str!("frame.html").replace("{{command}}", command).replace("{{body}}", body);
    let page = page.replace("{{style}}", style).replace("{{script}}", script);
    Ok(out.write_all(page.replacen("{{data}}", &data, 1).as_bytes())?)
}
