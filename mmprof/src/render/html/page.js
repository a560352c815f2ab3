// Fills each section, and removes those that have nothing to show.

const report = JSON.parse(document.getElementById("data").textContent);

function section(id, hasContent, fill) {
  const found = document.getElementById(id);
  if (hasContent) fill(found); else found.remove();
}

function leftOut(parent, shown, all) {
  if (shown < all) parent.append(element("p", { className: "quiet" }, `These are ${shown} of ${all}; the others took less time.`));
}

const hasLog = report.scope !== "profiles-only";
const ending = { succeeded: "took", failed: "failed after", interrupted: "was interrupted after" }[report.status];
const title = hasLog
  ? `\`${report.command}\` ${ending} ${duration(report.wall)}`
  : `The profiled compilers ran over ${duration(report.wall)}`;
document.getElementById("title").append(...prose(title));
document.title = title.replaceAll("`", "");
document.getElementById("facts").append(report.scope === "rebuild" && !report.unitCount ? "Everything was up to date." : [
  `Units: ${report.unitCount}.`,
  hasLog ? `The critical path would take ${duration(report.critical)} with any number of cores.` : "",
  report.cpuUse ?? "",
  report.scope === "first-rebuild" ? "This first rebuild had nothing to start from." : "",
  report.isPartial ? "Items and stacks are partial: a profile is damaged, or the build did not get to its end." : "",
].join(" "), ...report.notes.flatMap(note => prose(` ${note}.`)));

section("causes", true, parent => {
  const entries = report.causes.map(cause => element("li", {},
    element("strong", {}, ...prose(cause.name)),
    element("div", {}, `${duration(cause.time)} of wall time, ${percent(cause.time, report.wall)} of ${duration(report.wall)}, at `,
      element("code", {}, cause.location)),
    ...cause.remedy.map(line => element("div", { className: "quiet" }, ...prose(line)))));
  parent.append(entries.length ? element("ol", {}, ...entries) : element("p", {}, report.noCauses));
});

section("spending", true, parent => table(parent, report.spending.map(row => ({ ...row, share: row.time })), [
  { title: "Work", key: "name" },
  { title: "Wall time", key: "time", show: duration },
  { title: "Of " + duration(report.wall), key: "share", show: time => percent(time, report.wall) },
]));

section("timeline", report.units.length && report.wall, parent => {
  timeline(parent, hasLog ? report : { ...report, units: report.units.map(unit => ({ ...unit, critical: null })) });
});

section("crates", report.units.length, parent => {
  leftOut(parent, report.units.length, report.unitCount);
  table(parent, report.units, [
    { title: "Unit", key: "name" },
    { title: "Version", key: "version" },
    ...report.scope === "rebuild" ? [{ title: "Why it ran", key: "reason" }] : [],
    { title: "Start", key: "start", show: duration },
    { title: "Duration", key: "time", show: duration },
    ...hasLog ? [{ title: "On the critical path", key: "critical", show: duration }] : [],
    { title: "CPU", key: "cpu", show: duration },
    { title: "Peak memory", key: "memory", show: bytes => (bytes / 2 ** 20).toFixed(0) + " MiB" },
  ], "Search the crates");
});

section("dependencies", report.dependencies.length, parent => table(parent, report.dependencies, [
  { title: "Dependency", key: "name" },
  { title: "Features", key: "features" },
  { title: "Crates alone", key: "crates", show: String },
  { title: "Alone, wall time", key: "wall", show: duration },
  { title: "Alone, sum", key: "time", show: duration },
  { title: "Shared, sum", key: "shared", show: duration },
  { title: "Shares", key: "sharing" },
  ...report.dependencies.some(row => row.earlier) ? [{ title: "Built earlier, sum", key: "earlier", show: duration }] : [],
], "Search the dependencies"));

const itemColumns = [
  { title: "Place", key: "location" },
  { title: "Time, sum", key: "time", show: duration },
  { title: "In LLVM", key: "llvm", show: duration },
  { title: "Estimated", key: "estimated", show: duration },
];

section("items", report.items.count, parent => {
  leftOut(parent, report.items.rows.length, report.items.count);
  table(parent, report.items.rows, [{ title: "Item", key: "name" }, ...itemColumns], "Search the items");
  parent.append(element("p", { className: "quiet" },
    "Times are summed over all threads. The estimated part is that of building LLVM's input, shared out by the functions' sizes."));
});

function withLargestCopies(name, row) {
  const copies = row.largest.map(copy => element("li", { className: "quiet" }, `${duration(copy.time)} in LLVM: ${copy.name}`));
  return copies.length ? element("details", {}, element("summary", {}, name), element("ul", {}, ...copies)) : name;
}

section("generics", report.generics.count, parent => {
  leftOut(parent, report.generics.rows.length, report.generics.count);
  table(parent, report.generics.rows, [
    { title: "Function", key: "name", wrap: withLargestCopies },
    ...itemColumns,
    { title: "Copies", key: "copies", show: String },
    { title: "Size", key: "size", show: String },
  ], "Search the generic functions");
});

section("flame", report.flame.lines.length, parent => flameGraph(parent, report.flame));
