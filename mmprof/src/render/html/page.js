// Fills each section, and removes those that have nothing to show.

const report = JSON.parse(document.getElementById("data").textContent);

// Returns what `fill` returns.
function section(id, hasContent, fill) {
  const found = document.getElementById(id);
  return hasContent ? fill(found) : found.remove();
}

function leftOut(parent, shown, all) {
  if (shown < all) parent.append(note(`These are ${shown} of ${all}; the others took less time.`));
}

// Names the first few, between backticks.
function listed(names) {
  const more = names.length > 4 ? ` and ${names.length - 3} more` : "";
  return names.slice(0, more ? 3 : 4).map(name => `\`${name}\``).join(", ") + more;
}

const criticalPath = report.units.filter(unit => unit.critical !== null).sort((a, b) => a.id - b.id);
const hasLog = report.scope !== "profiles-only";
const ending = { succeeded: "took", failed: "failed after", interrupted: "was interrupted after" }[report.status];
const title = hasLog
  ? `\`${report.command}\` ${ending} ${duration(report.wall)}`
  : `The profiled compilers ran over ${duration(report.wall)}`;
document.getElementById("title").append(...prose(title));
document.title = title.replaceAll("`", "");
const failed = report.units.filter(unit => unit.status === "failed").map(unit => unit.name);
section("failures", failed.length, parent => parent.append(...prose(`Failed: ${listed(failed)}.`)));
const packages = report.packages.filter(Boolean);
document.getElementById("facts").append(...prose(report.scope === "rebuild" && !report.unitCount ? "Everything was up to date." : [
  report.day ? `Recorded on ${report.day}${packages.length ? `, for ${listed(packages)}` : ""}.` : "",
  `Units: ${report.unitCount}.`,
  hasLog ? `The critical path would take ${duration(report.critical)} with any number of cores.` : "",
  report.cpuUse ?? "",
  report.scope === "first-rebuild" ? "This first rebuild had nothing to start from." : "",
  report.isPartial ? "Items and stacks are partial: a profile is damaged, or the build did not get to its end." : "",
  ...report.notes.map(note => note + "."),
].join(" ")));

// Links to what the tables have on a cause.
function rowLinks(cause) {
  const item = rows => rows.filter(row => row.name === cause.item);
  const targets = [
    ["Generic functions", item(report.generics.rows), rows => revealGeneric(rows)],
    ["Items", item(report.items.rows), rows => revealItem(rows)],
    ["Crates", report.units.filter(unit => cause.units.includes(unit.id)), rows => revealUnit(rows)],
    ["Dependencies", report.dependencies.filter((_, position) => position === cause.dependency), rows => revealDependency(rows)],
  ];
  const links = targets.filter(([, rows]) => rows.length).map(([where, rows, reveal]) => link(() => reveal(rows), where));
  return links.length ? [" See ", ...links.flatMap((made, position) => position ? [", ", made] : made), "."] : [];
}

section("causes", true, parent => {
  const entries = report.causes.map(cause => element("li", {},
    element("strong", {}, ...prose(cause.name)),
    element("div", {}, `${duration(cause.time)} of wall time, ${percent(cause.time, report.wall)} of ${duration(report.wall)}, at `,
      element("code", {}, ...breakable(cause.location)), ".", ...rowLinks(cause)),
    ...cause.remedy.length ? [element("div", { className: "remedy" }, ...cause.remedy.map(line => element("div", {}, ...prose(line))))] : []));
  parent.append(entries.length ? element("ol", {}, ...entries) : element("p", {}, report.noCauses));
});

section("spending", true, parent => table(parent, report.spending.map(row => ({ ...row, share: row.time })), [
  { title: "Work", key: "name" },
  { title: "Wall time", key: "time", show: duration },
  { title: "Of " + duration(report.wall), key: "share", show: time => percent(time, report.wall) },
]));

const showUnit = section("timeline", report.units.length && report.wall, parent => timeline(parent, report.units, criticalPath, report.wall));

function inTimeline(name, unit) {
  return showUnit ? link(() => showUnit(unit), ...name) : element("span", {}, ...name);
}

section("path", criticalPath.length, parent => {
  const step = (unit, position) => {
    // With few cores, a unit off the path can end later than the one before this on the path.
    const waits = [
      ...unit.awaited && unit.awaited.id !== criticalPath[position - 1]?.id ? [`for ${unit.awaited.name}`] : [],
      ...unit.queued >= SHORTEST_WAIT ? [`${duration(unit.queued)} for a core`] : [],
    ];
    return element("li", {},
      inTimeline([unit.name], unit), ` ${duration(unit.critical)}`, unit.critical < unit.time ? ", up to its metadata" : "",
      element("span", { className: "quiet" }, waits.length ? `, after waiting ${waits.join(", then ")}` : ""));
  };
  parent.append(
    note(`The longest chain of units that need each other. With any number of cores, it would take ${duration(report.critical)}.`),
    element("ol", {}, ...criticalPath.map(step)));
});

const revealUnit = section("crates", report.units.length, parent => {
  for (const unit of report.units) unit.awaitedName = unit.awaited?.name;
  leftOut(parent, report.units.length, report.unitCount);
  return table(parent, report.units, [
    { title: "Unit", key: "name", wrap: inTimeline },
    ...hasLog ? [{ title: "Version", key: "version" }] : [],
    ...report.units.some(unit => unit.status !== "succeeded") ? [{ title: "Status", key: "status" }] : [],
    { title: "Why it ran", key: "reason" },
    { title: "Checks reused", key: "checksReused", isUnsearched: true },
    { title: "Code reused", key: "codeReused", isUnsearched: true },
    { title: "Waited for", key: "awaitedName", isUnsearched: true },
    { title: "Wait for a core", key: "queued", show: duration },
    { title: "Start", key: "start", show: duration },
    { title: "Duration", key: "time", show: duration },
    { title: "On the critical path", key: "critical", show: duration },
    { title: "CPU", key: "cpu", show: duration },
    { title: "Peak memory", key: "memory", show: bytes => (bytes / 2 ** 20).toFixed(0) + " MiB" },
  ], "crates");
});

const revealDependency = section("dependencies", report.dependencies.length, parent => table(parent, report.dependencies, [
  { title: "Dependency", key: "name" },
  { title: "Features", key: "features" },
  { title: "Crates alone", key: "crates", show: String },
  { title: "Alone, wall time", key: "wall", show: duration },
  { title: "Alone, sum", key: "time", show: duration },
  { title: "Shared, sum", key: "shared", show: duration },
  { title: "Shares", key: "sharing" },
  ...report.dependencies.some(row => row.earlier) ? [{ title: "Built earlier, sum", key: "earlier", show: duration }] : [],
], "dependencies"));

const itemColumns = [
  { title: "Place", key: "location" },
  { title: "Time, sum", key: "time", show: duration },
  { title: "In LLVM", key: "llvm", show: duration },
  { title: "Estimated", key: "estimated", show: duration },
];

const revealItem = section("items", report.items.count, parent => {
  parent.append(note("Times are summed over all threads. The estimated part is that of building LLVM's input, shared out by the functions' sizes."));
  leftOut(parent, report.items.rows.length, report.items.count);
  return table(parent, report.items.rows, [{ title: "Item", key: "name" }, ...itemColumns], "items");
});

function withLargestCopies(name, row) {
  const copies = row.largest.map(copy => element("li", { className: "quiet" }, `${duration(copy.time)} in LLVM: `, ...breakable(copy.name)));
  return copies.length ? element("details", {}, element("summary", {}, ...name), element("ul", {}, ...copies)) : element("span", {}, ...name);
}

const revealGeneric = section("generics", report.generics.count, parent => {
  parent.append(note("A generic function is compiled once for each set of types. Its size is rustc's estimate for all copies together."));
  leftOut(parent, report.generics.rows.length, report.generics.count);
  return table(parent, report.generics.rows, [
    { title: "Function", key: "name", wrap: withLargestCopies },
    ...itemColumns,
    { title: "Copies", key: "copies", show: String },
    { title: "Size, statements", key: "size", show: String },
  ], "generic functions");
});

section("flame", report.flame.frames.length > 1, parent => flameGraph(parent, report.flame));
