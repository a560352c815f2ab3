// The profiles' stacks, callers above. Only frames that are wide enough at the present zoom exist as
// elements.

const NARROWEST = 0.002;

function flameTree({ names, lines }) {
  const root = { name: "all profiled work", time: 0, children: [], parent: null };
  const stack = [root];
  for (const [kept, added, time] of lines) {
    stack.length = kept + 1;
    for (const name of added) {
      const parent = stack.at(-1);
      // A frame's own line and the lines under it need not be neighbours.
      let node = parent.children.find(child => child.name === names[name]);
      if (!node) parent.children.push(node = { name: names[name], time: 0, children: [], parent });
      stack.push(node);
    }
    for (const node of stack) node.time += time;
  }
  return root;
}

// The same label has the same warm colour everywhere.
function frameColour(name) {
  const hash = [...name.split(" ")[0]].reduce((sum, character) => (sum * 31 + character.codePointAt(0)) % 997, 0);
  return `hsl(${10 + hash % 45} 70% var(--frame-lightness))`;
}

function flameGraph(parent, data) {
  const root = flameTree(data);
  const { chart, detail } = chartWithDetail("Flame graph");
  const barOf = new Map();
  const nodeOf = new Map();

  function zoom(top) {
    barOf.clear();
    nodeOf.clear();
    chart.replaceChildren();
    const path = [];
    for (let node = top; node; node = node.parent) path.unshift(node);
    const pending = path.map((node, row) => ({ node, row, left: 0, width: 1 }));
    let rows = 0;
    for (const { node, row, left, width } of pending) {
      const description = `${node.name}: ${duration(node.time)}, ${percent(node.time, root.time)} of ${duration(root.time)}`;
      const made = bar({ text: node.name, description, row, left, width });
      made.style.background = frameColour(node.name);
      made.onclick = () => focusBar(chart, zoom(node));
      chart.append(made);
      barOf.set(node, made);
      nodeOf.set(made, node);
      rows = Math.max(rows, row + 1);
      if (row < path.length - 1) continue;
      let childLeft = left;
      for (const child of node.children.sort((a, b) => b.time - a.time)) {
        const childWidth = child.time / top.time;
        if (childWidth >= NARROWEST) pending.push({ node: child, row: row + 1, left: childLeft, width: childWidth });
        childLeft += childWidth;
      }
    }
    chart.style.height = rows * ROW_HEIGHT + "px";
    return barOf.get(top);
  }

  chart.onkeydown = event => {
    const node = nodeOf.get(event.target);
    const sibling = step => node.parent?.children[node.parent.children.indexOf(node) + step];
    const moves = {
      ArrowUp: () => barOf.get(node.parent),
      ArrowDown: () => barOf.get(node.children.find(child => barOf.has(child))),
      ArrowLeft: () => barOf.get(sibling(-1)),
      ArrowRight: () => barOf.get(sibling(1)),
      Escape: () => zoom(root),
    };
    if (!Object.hasOwn(moves, event.key)) return;
    event.preventDefault();
    const next = moves[event.key]();
    if (next) focusBar(chart, next);
  };
  const help = "Work on all threads. Click or press Enter to zoom in, and Escape to zoom out. The arrow keys move.";
  parent.append(element("p", { className: "quiet" }, help), detail, chart);
  zoom(root).tabIndex = 0;
}
