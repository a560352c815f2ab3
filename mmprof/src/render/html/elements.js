// What every part of the page is made with. Strings only ever become text nodes.

const ROW_HEIGHT = 22;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function note(...children) {
  return element("p", { className: "quiet" }, ...children);
}

function action(text, onclick) {
  return element("button", { className: "action", onclick }, text);
}

function link(onclick, ...children) {
  const follow = event => { event.preventDefault(); onclick(); };
  return element("a", { href: "#", onclick: follow }, ...children);
}

// Lets a line break between the parts of a path, so that it need not break inside a word.
function breakable(name) {
  return name.split(/(?<=::|\/)/).flatMap((part, position) => position ? [element("wbr"), part] : part);
}

// A sentence with names between backticks.
function prose(text) {
  return text.split("`").map((piece, position) => position % 2 ? element("code", {}, ...breakable(piece)) : piece);
}

function duration(nanos) {
  if (nanos >= 1e9) return (nanos / 1e9).toFixed(2) + "\u00a0s";
  if (nanos > 0 && nanos < 1e5) return (nanos / 1e3).toFixed(1) + "\u00a0µs";
  return (nanos / 1e6).toFixed(nanos >= 1e8 ? 0 : 1) + "\u00a0ms";
}

function percent(part, whole) {
  return (whole ? 100 * part / whole : 0).toFixed(1) + "%";
}

// A search box. `onsearch` gets a test of whether a text has all the words, or null if there are none.
// Cargo writes `regex-automata` where rustc writes `regex_automata`, so either finds both.
function searchBox(label, onsearch) {
  const fold = text => text.toLowerCase().replaceAll("-", "_");
  const box = element("input", { type: "search", placeholder: label, ariaLabel: label, autocapitalize: "off", spellcheck: false });
  box.oninput = () => {
    const words = fold(box.value).match(/\S+/g);
    onsearch(words && (text => words.every(word => fold(text).includes(word))));
  };
  return box;
}

// A box in a chart. The caller gives it its place.
function bar(text, description) {
  return element("button", { className: "bar", title: description, ariaLabel: description, tabIndex: -1 }, element("span", {}, text));
}

// A chart is one stop for the Tab key.
function setTabStop(chart, target) {
  for (const other of chart.querySelectorAll("[tabindex='0']")) other.tabIndex = -1;
  target.tabIndex = 0;
}

function handleKeys(target, handlers) {
  target.addEventListener("keydown", event => {
    if (!Object.hasOwn(handlers, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    handlers[event.key](event);
  });
}

// Calls `draw` when the element gets another width, as when a phone is turned.
function onNewWidth(target, draw) {
  let width = target.clientWidth;
  addEventListener("resize", () => {
    if (width === target.clientWidth) return;
    width = target.clientWidth;
    draw();
  });
}
