// The units on one axis, each in the first row that is free at its start. It returns a function that
// pins one of them and brings it into view.

// These are in pixels.
const NARROWEST_BAR = 4;
const TICK_DISTANCE = 80;
const WIDEST_CHART = 1000000;
const MOST_ROWS_OF_SHORT_BARS = 8;
// A shorter gap before a unit's start is cargo's own delay in starting it.
const SHORTEST_WAIT = 20e6;

function packIntoRows(units) {
  const rows = [];
  for (const unit of units) {
    const free = rows.find(row => row.at(-1).start + row.at(-1).time <= unit.start);
    if (free) free.push(unit); else rows.push([unit]);
  }
  return rows;
}

// A bar that has to be widened to be hit would push the others out of place, so it moves to further
// rows until zooming has made it wide enough.
function rowsAtScale(units, scale) {
  const isShort = unit => unit.time * scale < NARROWEST_BAR;
  const extra = [];
  for (const unit of units.filter(isShort)) {
    const left = unit.start * scale;
    let row = extra.find(row => row.edge <= left);
    if (!row && extra.length < MOST_ROWS_OF_SHORT_BARS) extra.push(row = { edge: 0, units: [] });
    row ??= extra.reduce((first, other) => other.edge < first.edge ? other : first);
    row.edge = Math.max(row.edge, left) + NARROWEST_BAR;
    row.units.push(unit);
  }
  return [...packIntoRows(units.filter(unit => !isShort(unit))), ...extra.map(row => row.units)];
}

// Gives each bar of a row room to be hit. In a crowd, short ones push each other aside by a few pixels.
function spreadOut(row, scale, width) {
  const narrowest = Math.min(NARROWEST_BAR, width / row.length / 2);
  let edge = 0;
  const boxes = row.map(unit => {
    const left = Math.max(edge, unit.start * scale);
    edge = Math.max(left + narrowest, (unit.start + unit.time) * scale);
    return { left, right: edge };
  });
  edge = width;
  for (const box of boxes.slice().reverse()) {
    box.right = Math.min(box.right, edge);
    edge = box.left = Math.min(box.left, box.right - narrowest);
  }
  return boxes;
}

// The ticks are 1, 2 or 5 times a power of ten apart.
function ticks(wall, scale) {
  const least = TICK_DISTANCE / scale;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].map(factor => factor * power).find(step => step >= least);
  const digits = Math.max(0, Math.min(9, 9 - Math.floor(Math.log10(step))));
  return Array.from({ length: Math.ceil((wall - least / 2) / step) }, (_, tick) => {
    const made = element("span", {}, (tick * step / 1e9).toFixed(digits) + " s");
    made.style.left = tick * step * scale + "px";
    return made;
  });
}

// The sentences about a unit. `nameOf` renders the unit that it waited for.
function describeUnit(unit, nameOf) {
  const parts = [`${unit.name}: ${duration(unit.time)}, from ${duration(unit.start)}.`];
  if (unit.status !== "succeeded") parts.push(unit.status === "failed" ? " It failed." : " It was interrupted.");
  const forCore = unit.queued >= SHORTEST_WAIT ? `${duration(unit.queued)} for a core` : null;
  if (unit.awaited) {
    parts.push(
      ` It waited until ${duration(unit.ready)} for ${unit.awaited.until === "metadata" ? "the metadata of " : ""}`,
      nameOf(unit.awaited), forCore ? `, and then ${forCore}.` : ".");
  } else if (unit.queued !== null) {
    parts.push(forCore ? ` It needed no other unit, and waited ${forCore}.` : " It waited for nothing.");
  }
  if (unit.critical !== null) parts.push(` ${duration(unit.critical)} of it is on the critical path.`);
  return parts;
}

function timeline(parent, units, path, wall) {
  const chart = element("div", { className: "chart", role: "group", ariaLabel: "Units" });
  const axis = element("div", { className: "axis" });
  const waiting = element("div", { className: "waiting", hidden: true });
  const view = element("div", { className: "view", tabIndex: -1 }, axis, chart);
  const detail = element("p", { className: "detail", ariaLive: "polite" });
  const unitOf = new Map(units.map(unit => [unit.id, unit]));
  const barOf = new Map();
  let zoom = 1;
  let pinned = null;

  for (const unit of units) {
    const made = bar(unit.name, describeUnit(unit, other => other.name).join(""));
    made.classList.add(unit.status !== "succeeded" ? "failed" : unit.kind !== "compilation" ? "run" : unit.own ? "own" : "foreign");
    made.classList.toggle("critical", unit.critical !== null);
    made.style.setProperty("--on-path", percent(unit.critical, unit.time));
    made.onclick = () => pin(unit === pinned ? null : unit);
    made.onfocus = made.onmouseover = () => describe(pinned ?? unit);
    barOf.set(unit, made);
  }

  function describe(unit) {
    const nameOf = ({ id, name }) => unitOf.has(id) ? link(() => show(unitOf.get(id)), name) : name;
    detail.replaceChildren(...describeUnit(unit, nameOf));
  }

  function pin(unit) {
    pinned = unit;
    for (const [other, made] of barOf) {
      made.classList.toggle("pinned", other === unit);
      made.classList.toggle("awaited", other.id === unit?.awaited?.id);
    }
    waiting.hidden = !(unit?.queued >= SHORTEST_WAIT);
    if (!unit) return;
    setTabStop(chart, barOf.get(unit));
    describe(unit);
    Object.assign(waiting.style, {
      top: barOf.get(unit).style.top,
      left: 100 * unit.ready / wall + "%",
      width: 100 * unit.queued / wall + "%",
    });
  }

  function show(unit) {
    if (!unit) return;
    pin(unit);
    barOf.get(unit).focus({ preventScroll: true });
    detail.scrollIntoView({ block: "nearest" });
    barOf.get(unit).scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  // Keeps the middle of the view in place, or moves the pinned unit there.
  function zoomTo(factor) {
    const middle = pinned ? (pinned.start + pinned.time / 2) / wall : (view.scrollLeft + view.clientWidth / 2) / chart.offsetWidth;
    zoom = Math.max(1, Math.min(WIDEST_CHART / view.clientWidth, factor));
    const width = Math.floor(view.clientWidth * zoom);
    chart.style.width = axis.style.width = width + "px";
    axis.replaceChildren(...ticks(wall, width / wall));
    const rows = rowsAtScale(units, width / wall);
    rows.forEach((row, number) => spreadOut(row, width / wall, width).forEach(({ left, right }, position) => {
      Object.assign(barOf.get(row[position]).style, { top: number * ROW_HEIGHT + "px", left: left + "px", width: right - left + "px" });
    }));
    chart.style.height = rows.length * ROW_HEIGHT + "px";
    pin(pinned);
    view.scrollLeft = middle * width - view.clientWidth / 2;
  }

  function followPath(step) {
    if (!pinned) return show(path.at(step > 0 ? 0 : -1));
    show(step > 0 ? path.find(unit => unit.id > pinned.id) : path.findLast(unit => unit.id < pinned.id));
  }

  const move = step => event => show(units[units.findIndex(unit => barOf.get(unit) === event.target) + step]);
  const [zoomIn, zoomOut] = [() => zoomTo(zoom * 2), () => zoomTo(zoom / 2)];
  const [next, previous] = [() => followPath(1), () => followPath(-1)];
  handleKeys(chart, { ArrowLeft: move(-1), ArrowRight: move(1) });
  handleKeys(parent, {
    "+": zoomIn, "=": zoomIn, "-": zoomOut, 0: () => zoomTo(1),
    n: next, N: next, p: previous, P: previous, Escape: () => pin(null),
  });

  const keys = { own: "your crates", foreign: "dependencies", run: "build scripts, tests, rustdoc", failed: "did not finish", critical: "critical path" };
  const isUsed = ([name]) => [...barOf.values()].some(made => made.classList.contains(name));
  const pathActions = [action("Previous on the path", previous), action("Next on the path", next)];
  chart.append(...units.map(unit => barOf.get(unit)), waiting);
  barOf.get(units[0]).tabIndex = 0;
  parent.append(
    note("The shortest units are in the lowest rows. Click or tap a bar to pin its description. Then + and − zoom, the arrow keys move",
      path.length ? ", N and P follow the critical path, and a dashed line shows the wait for a core." : "."),
    element("p", {}, action("Zoom in", zoomIn), action("Zoom out", zoomOut), action("Whole build", () => zoomTo(1)), ...path.length ? pathActions : []),
    view, detail,
    element("p", {}, ...Object.entries(keys).filter(isUsed).map(([name, text]) => element("span", { className: "key " + name }, text))));
  zoomTo(1);
  onNewWidth(view, () => zoomTo(zoom));
  return show;
}
