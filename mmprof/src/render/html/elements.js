// What every part of the page is made with. Strings only ever become text nodes.

const ROW_HEIGHT = 22;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A sentence with names between backticks.
function prose(text) {
  return text.split("`").map((piece, position) => position % 2 ? element("code", {}, piece) : piece);
}

function duration(nanos) {
  if (nanos >= 1e9) return (nanos / 1e9).toFixed(2) + " s";
  return (nanos / 1e6).toFixed(nanos >= 1e8 ? 0 : 1) + " ms";
}

function percent(part, whole) {
  return (whole ? 100 * part / whole : 0).toFixed(1) + "%";
}

// A box in a chart, whose `left` and `width` are fractions of the chart's width.
function bar({ text, description, row, left, width }) {
  const made = element("button", { className: "bar", title: description, tabIndex: -1 }, text);
  made.setAttribute("aria-label", description);
  Object.assign(made.style, { top: row * ROW_HEIGHT + "px", left: 100 * left + "%", width: 100 * width + "%" });
  return made;
}

// A chart is one stop for the Tab key, and a line under it describes the bar in focus.
function chartWithDetail(label) {
  const chart = element("div", { className: "chart", role: "group", ariaLabel: label });
  const detail = element("p", { className: "detail" });
  for (const type of ["focusin", "mouseover"]) {
    chart.addEventListener(type, event => { detail.textContent = event.target.title; });
  }
  return { chart, detail };
}

function focusBar(chart, target) {
  for (const other of chart.querySelectorAll("[tabindex='0']")) other.tabIndex = -1;
  target.tabIndex = 0;
  target.focus();
}
