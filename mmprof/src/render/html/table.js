// A table that sorts by any column. Each column has a `title` and a `key`, and one of numbers also
// has a `show`. A `wrap` puts more around a cell's text.
// It starts sorted by `time`, and shows the first rows until asked for all.

const FIRST_ROWS = 12;

function table(parent, rows, columns, searchLabel) {
  let sorted = columns.find(column => column.key === "time");
  let isDescending = true;
  let showsAll = false;
  const body = element("tbody");
  const search = element("input", { type: "search", placeholder: searchLabel, ariaLabel: searchLabel, oninput: draw });
  const more = element("button", { className: "action", onclick: () => { showsAll = !showsAll; draw(); } });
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
    const [x, y] = isDescending ? [b[sorted.key], a[sorted.key]] : [a[sorted.key], b[sorted.key]];
    return sorted.show ? (x ?? -1) - (y ?? -1) : (x ?? "").localeCompare(y ?? "");
  }

  function cell(row, column) {
    const value = row[column.key];
    const text = value == null ? "" : column.show ? column.show(value) : value;
    return element("td", { className: className(column) }, column.wrap?.(text, row) ?? text);
  }

  function draw() {
    const wanted = search.value.toLowerCase();
    const matches = row => columns.some(column => !column.show && row[column.key]?.toLowerCase().includes(wanted));
    const found = rows.filter(matches).sort(compare);
    const shown = showsAll ? found : found.slice(0, FIRST_ROWS);
    body.replaceChildren(...shown.map(row => element("tr", {}, ...columns.map(column => cell(row, column)))));
    headings.forEach((heading, position) => {
      const order = isDescending ? "descending" : "ascending";
      heading.setAttribute("aria-sort", columns[position] === sorted ? order : "none");
    });
    more.hidden = found.length <= FIRST_ROWS;
    more.textContent = showsAll ? "Show fewer" : `Show all ${found.length}`;
  }

  if (searchLabel) parent.append(search);
  parent.append(element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body), more);
  draw();
}
