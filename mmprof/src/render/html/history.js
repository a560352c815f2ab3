// A chart of each series, with its steps marked and listed.

const data = JSON.parse(document.getElementById("data").textContent);
const [WIDTH, HEIGHT] = [1000, 200];

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function lineChart({ name, points, steps }) {
  const highest = points.reduce((found, point) => point.value > found.value ? point : found);
  const x = position => WIDTH * (position + 0.5) / points.length;
  const y = value => HEIGHT * (1 - 0.9 * value / (highest.value || 1));
  const upright = (position, kind) => shape("line", { class: kind, x1: x(position), x2: x(position), y1: 0, y2: HEIGHT });
  const path = points.map((point, position) => `${x(position)},${y(point.value)}`);
  const cursor = shape("g", {});
  const picture = shape("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none" },
    shape("line", { class: "rule", x1: 0, x2: WIDTH, y1: y(highest.value), y2: y(highest.value) }),
    ...steps.map(step => upright(step.position, "step")),
    // Its last point is there twice, so that a single key shows as a dot.
    shape("polyline", { points: [...path, path.at(-1)].join(" ") }),
    cursor);
  const chart = element("div", { className: "chart line-chart", tabIndex: 0, role: "group", ariaLabel: name },
    picture, element("span", { className: "quiet" }, highest.shown));
  const detail = element("p", { className: "detail", ariaLive: "polite" });

  let current;
  function select(position) {
    current = Math.max(0, Math.min(points.length - 1, position));
    cursor.replaceChildren(upright(current, "cursor"));
    detail.textContent = `${points[current].key}: ${points[current].shown}, ${points[current].date}`;
  }
  chart.onmousemove = event => {
    const box = chart.getBoundingClientRect();
    select(Math.floor((event.clientX - box.left) / box.width * points.length));
  };
  chart.onkeydown = event => {
    const target = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: points.length }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    select(target);
  };
  select(points.length);
  return [chart, detail];
}

function stepList(steps) {
  const entry = step => element("li", {},
    element("strong", {}, ...prose(step.sentence)),
    ...step.growth.map(line => element("div", {}, ...prose(line))));
  return steps.length ? element("ol", {}, ...steps.map(entry)) : element("p", {}, "No lasting step.");
}

document.getElementById("title").append("History of ", element("code", {}, data.metric));
for (const series of data.series) {
  document.querySelector("main").append(
    element("section", {}, element("h2", {}, series.name), ...lineChart(series), stepList(series.steps)));
}
