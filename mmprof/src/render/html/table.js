// A table that sorts by any column. Each column has a `title` and a `key`, and one of numbers also
// has a `show`. A `wrap` puts more around a cell's text. The search looks at each column of text,
// unless it `isUnsearched`, and at a row's `keywords`. A column without values is left out.
// It starts sorted by `time`, and shows the first rows until asked for all. It returns a function
// that marks some of the rows and brings the first into view. With a `noun` for its rows, it has a search.

const FIRST_ROWS = 12;
// Line 103 comes before line 1023.
const compareTexts = new Intl.Collator("en", { numeric: true }).compare;

function table(parent, rows, allColumns, noun) {
  const columns = allColumns.filter(({ key }) => key === "time" || rows.some(row => row[key] != null));
  let sorted = columns.find(column => column.key === "time");
  let isDescending = true;
  let showsAll = false;
  let isWanted = null;
  // A row keeps its element, and with it whatever the reader has opened.
  const lines = new Map();

  const body = element("tbody");
  const whole = element("table", { className: noun ? "grid" : "" }, body);
  const search = searchBox(`Search the ${noun}`, test => { isWanted = test; draw(); });
  const ownOnly = element("input", { type: "checkbox", onchange: draw });
  const empty = element("p", { className: "empty", role: "status" });
  const more = action("", () => {
    showsAll = !showsAll;
    draw();
    if (!showsAll) parent.scrollIntoView();
  });
  const className = column => column.show ? "" : "text";
  const headings = columns.map(column => {
    const onclick = () => {
      isDescending = column === sorted ? !isDescending : Boolean(column.show);
      sorted = column;
      draw();
    };
    return element("th", { scope: "col", className: className(column) }, element("button", { onclick }, column.title));
  });

  function compare(a, b) {
    const [x, y] = [a[sorted.key], b[sorted.key]];
    // Empty cells come last in either order.
    if (x == null || y == null) return (x == null) - (y == null);
    return (sorted.show ? x - y : compareTexts(x, y)) * (isDescending ? -1 : 1);
  }

  function cell(row, column) {
    const value = row[column.key];
    const text = value == null || value === "" ? [] : column.show ? [column.show(value)] : breakable(value);
    const made = element("td", { className: className(column) }, ...column.wrap && text.length ? [column.wrap(text, row)] : text);
    made.dataset.title = column.title;
    return made;
  }

  function lineOf(row) {
    if (!lines.has(row)) lines.set(row, element("tr", {}, ...columns.map(column => cell(row, column))));
    return lines.get(row);
  }

  function draw() {
    const textOf = row => columns.filter(column => !column.show && !column.isUnsearched).map(column => row[column.key]).concat(row.keywords).join(" ");
    const found = rows.filter(row => (row.own || !ownOnly.checked) && (!isWanted || isWanted(textOf(row)))).sort(compare);
    body.replaceChildren(...(showsAll ? found : found.slice(0, FIRST_ROWS)).map(lineOf));
    headings.forEach((heading, position) => {
      const order = isDescending ? "descending" : "ascending";
      heading.setAttribute("aria-sort", columns[position] === sorted ? order : "none");
    });
    empty.textContent = isWanted && !found.length ? `None of ${ownOnly.checked ? "your" : "the"} ${noun} match “${search.value.trim()}”.` : "";
    more.hidden = found.length <= FIRST_ROWS;
    more.textContent = showsAll ? "Show fewer" : `Show all ${found.length}`;
    if (noun && whole.offsetWidth > parent.clientWidth) whole.className = "cards";
  }

  if (noun) parent.append(search);
  if (rows.some(row => row.own) && rows.some(row => !row.own)) parent.append(element("label", {}, ownOnly, " Only your code"));
  whole.prepend(element("thead", {}, element("tr", {}, ...headings)));
  parent.append(whole, empty, more);
  draw();
  if (noun) onNewWidth(parent, () => { whole.className = "grid"; draw(); });

  return function reveal(marked) {
    [search.value, isWanted, ownOnly.checked] = ["", null, false];
    draw();
    if (marked.some(row => !lineOf(row).isConnected)) {
      showsAll = true;
      draw();
    }
    for (const [row, line] of lines) line.classList.toggle("revealed", marked.includes(row));
    const first = body.querySelector(".revealed");
    first.tabIndex = -1;
    first.focus({ preventScroll: true });
    first.scrollIntoView({ block: "center" });
  };
}
