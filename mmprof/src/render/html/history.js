// A chart of each series, with its steps marked and listed.

const data = JSON.parse(document.getElementById("data").textContent);
const [WIDTH, HEIGHT] = [1000, 200];
// In pixels. A label fills 0.7 of it, which leaves room to move those at the ends inward.
const LABEL_WIDTH = 132;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function withUnit(point) {
  return data.unit ? `${point.shown} ${data.unit}` : point.shown;
}

// Labels as many evenly spaced points as there is room for, with the first and the last among them.
function commitLabels(points, width) {
  const stride = Math.ceil(LABEL_WIDTH * points.length / width);
  const count = Math.floor((points.length - 1) / stride) + 1;
  const shown = count > 1 ? Array.from({ length: count }, (_, label) => Math.round(label * (points.length - 1) / (count - 1))) : [0];
  return shown.map(position => {
    const { commit, date } = points[position];
    const made = element("span", { title: commit }, element("code", {}, commit.slice(0, 10)), element("br"), date.slice(0, 10));
    const middle = width * (position + 0.5) / points.length;
    made.style.left = Math.max(0, Math.min(width - LABEL_WIDTH * 0.7, middle - LABEL_WIDTH * 0.35)) + "px";
    return made;
  });
}

function lineChart(parent, { name, points, steps }) {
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
    picture, element("span", { className: "quiet" }, withUnit(highest)), element("span", { className: "quiet zero" }, "0"));
  const axis = element("div", { className: "axis" });
  const detail = element("p", { className: "detail", ariaLive: "polite" });

  let current;
  function select(position) {
    current = Math.max(0, Math.min(points.length - 1, position));
    cursor.replaceChildren(upright(current, "cursor"));
    detail.textContent = `${points[current].key}: ${withUnit(points[current])}, ${points[current].date}`;
  }
  chart.onpointermove = chart.onpointerdown = event => {
    const box = chart.getBoundingClientRect();
    select(Math.floor((event.clientX - box.left) / box.width * points.length));
  };
  handleKeys(chart, {
    ArrowLeft: () => select(current - 1),
    ArrowRight: () => select(current + 1),
    Home: () => select(0),
    End: () => select(points.length),
  });
  select(points.length);
  parent.append(chart, axis, detail);
  const label = () => axis.replaceChildren(...commitLabels(points, axis.clientWidth));
  label();
  onNewWidth(axis, label);
}

function stepList(steps) {
  const entry = step => element("li", {},
    element("strong", {}, ...prose(step.sentence)),
    ...step.growth.map(line => element("div", {}, ...prose(line))));
  return steps.length ? element("ol", {}, ...steps.map(entry)) : element("p", {}, "No lasting step.");
}

document.title = document.getElementById("title").textContent = "History of " + data.quantity;
for (const series of data.series) {
  const section = document.querySelector("main").appendChild(element("section", {}, element("h2", {}, series.name)));
  lineChart(section, series);
  section.append(stepList(series.steps));
}
