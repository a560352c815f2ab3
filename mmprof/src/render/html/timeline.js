// The units on one axis, each in the first row that is free at its start.

const TICKS = 5;

function timeline(parent, { units, wall }) {
  const { chart, detail } = chartWithDetail("Units. The left and right arrow keys move between them.");
  const rowEnds = [];
  const bars = units.map(unit => {
    const free = rowEnds.findIndex(end => end <= unit.start);
    const row = free < 0 ? rowEnds.length : free;
    rowEnds[row] = unit.start + unit.time;
    const isCritical = unit.critical !== null;
    const description = `${unit.name}: ${duration(unit.time)}, from ${duration(unit.start)}`
      + (isCritical ? `; ${duration(unit.critical)} of it on the critical path` : "")
      + (unit.status === "succeeded" ? "" : `; ${unit.status}`);
    const made = bar({ text: unit.name, description, row, left: unit.start / wall, width: unit.time / wall });
    made.classList.add(unit.kind !== "compilation" ? "run" : unit.own ? "own" : "foreign");
    made.classList.toggle("critical", isCritical);
    if (isCritical) made.style.setProperty("--on-path", percent(unit.critical, unit.time));
    return made;
  });
  chart.style.height = rowEnds.length * ROW_HEIGHT + "px";
  chart.append(...bars);
  bars[0].tabIndex = 0;
  chart.onkeydown = event => {
    const next = bars[bars.indexOf(event.target) + { ArrowLeft: -1, ArrowRight: 1 }[event.key]];
    if (next) focusBar(chart, next);
  };

  const keys = { own: "your crates", foreign: "dependencies", run: "build scripts, tests, rustdoc", critical: "critical path" };
  const ticks = Array.from({ length: TICKS }, (_, tick) => element("span", {}, duration(wall * tick / TICKS)));
  parent.append(
    element("p", {}, ...Object.entries(keys).map(([name, text]) => element("span", { className: "key " + name }, text))),
    element("div", { className: "axis" }, ...ticks), chart, detail);
}
