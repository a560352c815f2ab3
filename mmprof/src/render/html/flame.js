// The profiles' stacks, callers above. The children that are too narrow at the present zoom share one
// frame, which zooms like any other.

// In pixels.
const NARROWEST_FRAME = 4;
// The zoomed frame shows so many children however narrow they are, so that each zoom reaches new ones.
const CHILDREN_ALWAYS_SHOWN = 16;

// Each node's children are in order of descending time, with those that the page left out last.
function flameNodes({ names, frames }) {
  const nodes = [];
  for (const [parent, name, time] of frames) {
    const node = { name: names[name], time, count: 1, children: [], parent: nodes[parent] };
    node.parent?.children.push(node);
    nodes.push(node);
  }
  frames.forEach(([, , , count, time], position) => {
    const name = `${count} tiny ${count === 1 ? "frame" : "frames"}, not kept in this page`;
    if (count) nodes[position].children.push({ name, time, count, children: [], parent: nodes[position], isStandIn: true });
  });
  return nodes;
}

function groupOf(children, parent) {
  if (children.length === 1) return children[0];
  const sum = key => children.reduce((total, child) => total + child[key], 0);
  return { name: `${sum("count")} narrow frames`, time: sum("time"), children, parent, isStandIn: true };
}

// The same label has the same warm colour everywhere.
function frameColour(name) {
  const hash = [...name.split(" ")[0]].reduce((sum, character) => (sum * 31 + character.codePointAt(0)) % 997, 0);
  return `hsl(${10 + hash % 45} 70% var(--frame-lightness))`;
}

function flameGraph(parent, data) {
  const nodes = flameNodes(data);
  const root = nodes[0];
  const chart = element("div", { className: "chart", role: "group", ariaLabel: "Flame graph" });
  const detail = element("p", { className: "detail" });
  const result = element("span", { className: "quiet", role: "status" });
  // What is drawn, by its element: the node, the box above it, and those under it.
  const boxes = new Map();
  let top = root;
  let matches = [];
  let holdsMatch = new Set();

  function visibleChildren(node) {
    const narrowest = top.time * NARROWEST_FRAME / chart.clientWidth;
    const isNarrow = (child, position) => child.time < narrowest && (node !== top || position >= CHILDREN_ALWAYS_SHOWN);
    const first = node.children.findIndex(isNarrow);
    return first < 0 ? node.children : [...node.children.slice(0, first), groupOf(node.children.slice(first), node)];
  }

  // Returns the element of the zoomed frame.
  function zoom(target) {
    top = target;
    boxes.clear();
    const path = [];
    for (let node = top; node; node = node.parent) path.unshift(node);
    const matched = new Set(matches);
    const pending = [{ node: root, row: 0, left: 0, width: 1 }];
    for (const box of pending) {
      const { node, row, left, width } = box;
      const description = `${node.name}: ${duration(node.time)}, ${percent(node.time, root.time)} of ${duration(root.time)}`;
      const made = box.made = bar(node.name, description);
      boxes.set(made, box);
      Object.assign(made.style, { top: row * ROW_HEIGHT + "px", left: 100 * left + "%", width: 100 * width + "%" });
      if (node.isStandIn) made.classList.add("stand-in"); else made.style.setProperty("--colour", frameColour(node.name));
      made.onclick = () => focus(zoom(node));
      made.onfocus = made.onmouseover = () => { detail.textContent = description; };

      const isAboveTop = row < path.length - 1;
      const isOpen = node === top || (!node.isStandIn && width * chart.clientWidth >= NARROWEST_FRAME);
      const children = isAboveTop ? [path[row + 1]] : isOpen ? visibleChildren(node) : [];
      made.classList.toggle("match", matched.has(node) || (!children.length && node.children.some(child => holdsMatch.has(child))));
      let edge = left;
      box.below = children.map(child => {
        const childWidth = isAboveTop ? 1 : child.time / top.time;
        edge += childWidth;
        return { node: child, row: row + 1, left: edge - childWidth, width: childWidth, above: box };
      });
      pending.push(...box.below);
    }
    chart.replaceChildren(...boxes.keys());
    chart.style.height = (pending.at(-1).row + 1) * ROW_HEIGHT + "px";
    const zoomed = pending[path.length - 1].made;
    zoomed.tabIndex = 0;
    detail.textContent = zoomed.title;
    return zoomed;
  }

  function focus(made) {
    if (!made) return;
    setTabStop(chart, made);
    made.focus();
  }

  const dropped = nodes.flatMap(node => node.children).reduce((sum, node) => sum + (node.isStandIn ? node.time : 0), 0);
  const unsearched = dropped ? ` More may be in the tiny frames that this page has not kept, which take ${duration(dropped)}.` : "";
  const search = searchBox("Search the frames", isWanted => {
    // The frames come in order of descending time. A match inside another is not timed twice.
    matches = isWanted ? nodes.slice(1).filter(node => isWanted(node.name)) : [];
    holdsMatch = new Set();
    const inMatch = new Set(matches);
    for (const node of nodes) if (inMatch.has(node.parent)) inMatch.add(node);
    for (const match of matches) for (let node = match; node && !holdsMatch.has(node); node = node.parent) holdsMatch.add(node);
    const time = matches.reduce((sum, node) => sum + (inMatch.has(node.parent) ? 0 : node.time), 0);
    const count = matches.length === 1 ? "1 frame matches" : `${matches.length} frames match`;
    result.textContent = !isWanted ? "" : !matches.length ? `No frame in this page matches “${search.value.trim()}”.`
      : `${count}: ${duration(time)}, ${percent(time, root.time)} of ${duration(root.time)}.${unsearched} Enter zooms to each in turn.`;
    zoom(top);
  });
  handleKeys(search, { Enter: () => zoom(matches[(matches.indexOf(top) + 1) % matches.length] ?? top) });

  const move = next => event => focus(next(boxes.get(event.target))?.made);
  const sibling = step => box => box.above?.below[box.above.below.indexOf(box) + step];
  handleKeys(chart, {
    ArrowUp: move(box => box.above),
    ArrowDown: move(box => box.below[0]),
    ArrowLeft: move(sibling(-1)),
    ArrowRight: move(sibling(1)),
    Escape: () => focus(zoom(root)),
  });
  const help = "Work on all threads, callers above. Click a frame or press Enter to zoom to it, and Escape to see all. "
    + "The arrow keys move. A striped frame stands for those that are too narrow to show.";
  parent.append(note(help), element("p", {}, search, result), detail, chart);
  zoom(root);
  onNewWidth(chart, () => zoom(top));
}
