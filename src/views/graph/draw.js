// Draws the graph as the tree of what declares or contains what: a column for each depth, and a row for each leaf.
// Order is no guide to placing, because that between classes goes round.
const BOX = 22, ROW = 28, GAP = 64, MARGIN = 24, PADDING = 8, CHARACTER = 7.25;
const MAX_CHARACTERS = 48;
// The overview unfolds level by level, for as long as it has no more rows than this.
const OVERVIEW_ROWS = 40;
// An arrow of order that goes further up or down than this is faint until it is pointed at.
const NEAR = 100;

const drawing = document.querySelector("svg");
const canvas = drawing.querySelector("g");
const search = document.querySelector("input");
const rows = [...document.querySelectorAll("tbody tr")];
const { labels, parents, arrows, inherited, inCycles } = JSON.parse(drawing.dataset.graph);
const all = [...labels.keys()];

// Classes that contain each other have no root, so the first stands as one.
for (const id of all) {
  let above = parents[id];
  for (let steps = 0; above !== null && above !== id && steps < all.length; steps++) above = parents[above];
  if (above === id) parents[id] = null;
}
const roots = all.filter((id) => parents[id] === null);
const children = all.map(() => []);
for (const id of all) children[parents[id]]?.push(id);

const lineage = (id) => (id === null ? [] : [id, ...lineage(parents[id])]);
const descendants = (id) => children[id].flatMap((child) => [child, ...descendants(child)]);
const isOrder = (arrow) => arrow.kind === "precedes" || arrow.kind === "refreshes";

// The boxes on show, those that were asked for, and the one in focus.
let shown, wanted, focus;

function overview() {
  const ids = [...roots];
  let height = ids.length;
  for (const id of ids) {
    if (height + children[id].length - 1 <= OVERVIEW_ROWS) {
      ids.push(...children[id]);
      height += Math.max(children[id].length - 1, 0);
    }
  }
  return [...ids, ...inCycles];
}

function neighbours(id) {
  const own = arrows.filter((arrow) => isOrder(arrow) && (arrow.from === id || arrow.to === id));
  const ends = [...own, ...inherited.filter((arrow) => arrow.heir === id)].flatMap((arrow) => [arrow.from, arrow.to]);
  return [id, ...children[id], ...ends];
}

// Shows what the address and the search field ask for.
function update() {
  const text = search.value.trim().toLowerCase();
  focus = all.find((id) => location.hash === `#v${id}`);
  wanted = focus !== undefined ? [focus] : text ? all.filter((id) => labels[id].toLowerCase().includes(text)) : null;
  shown = new Set((focus !== undefined ? neighbours(focus) : (wanted ?? overview())).flatMap(lineage));
  draw();
}

function toggle(id) {
  if (children[id].every((child) => shown.has(child))) {
    for (const hidden of descendants(id)) shown.delete(hidden);
  } else {
    for (const child of children[id]) shown.add(child);
  }
  draw();
}

function add(parent, name, attributes, text = "") {
  const element = parent.appendChild(document.createElementNS(drawing.namespaceURI, name));
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return element;
}

// A first child shares its parent's row.
function layout() {
  const frames = new Map();
  const widths = [];
  let row = 0;
  function place(id, column) {
    const folded = descendants(id).filter((other) => !shown.has(other)).length;
    const label = labels[id].length > MAX_CHARACTERS ? `${labels[id].slice(0, MAX_CHARACTERS - 1)}…` : labels[id];
    const handle = children[id].length === 0 ? "" : children[id].every((it) => shown.has(it)) ? "−" : `+${folded}`;
    frames.set(id, { column, label, handle, y: MARGIN + row * ROW });
    widths[column] = Math.max(widths[column] ?? 0, (label.length + handle.length + 1) * CHARACTER + 2 * PADDING);
    const inner = children[id].filter((child) => shown.has(child));
    for (const child of inner) place(child, column + 1);
    if (inner.length === 0) row++;
  }
  for (const id of roots.filter((root) => shown.has(root))) place(id, 0);
  const start = (column) => widths.slice(0, column).reduce((x, width) => x + width + GAP, MARGIN);
  for (const frame of frames.values()) Object.assign(frame, { x: start(frame.column), width: widths[frame.column] });
  drawing.setAttribute("width", start(widths.length));
  drawing.setAttribute("height", 2 * MARGIN + row * ROW);
  return frames;
}

// The arrows of a folded box are drawn to the box that hides it.
function visibleArrows() {
  const stands = (id) => lineage(id).find((other) => shown.has(other));
  const visible = new Map();
  for (const arrow of [...arrows, ...inherited.filter((it) => it.heir === focus)]) {
    const isWhole = shown.has(arrow.from) && shown.has(arrow.to);
    const [from, to] = [stands(arrow.from), stands(arrow.to)];
    if (isWhole || (!wanted && isOrder(arrow) && from !== to)) {
      const key = `${from} ${to} ${arrow.kind}`;
      if (!visible.get(key)?.in_cycle) visible.set(key, { ...arrow, from, to });
    }
  }
  return visible.values();
}

// To a later column an arrow enters from the left. Within a column it arcs out to the right, and back.
function curve(from, to) {
  const [y1, y2] = [from.y + BOX / 2, to.y + BOX / 2];
  const [right1, right2] = [from.x + from.width, to.x + to.width];
  const [x1, bend, x2] =
    from.x < to.x ? [right1, to.x - GAP / 2, to.x]
    : from.x > to.x ? [from.x, from.x - GAP / 2, right2]
    : [right1, right2 + Math.min(GAP, 20 + Math.abs(y1 - y2) / 4), right2];
  return `M${x1} ${y1}C${bend} ${y1} ${bend} ${y2} ${x2} ${y2}`;
}

function draw() {
  const frames = layout();
  canvas.replaceChildren();
  canvas.classList.remove("pointed");
  for (const arrow of visibleArrows()) {
    const [from, to] = [frames.get(arrow.from), frames.get(arrow.to)];
    const kind = arrow.in_cycle ? "cycle" : arrow.kind;
    const ends = { "data-from": arrow.from, "data-to": arrow.to };
    const path = add(canvas, "path", { class: kind, d: curve(from, to), "marker-end": `url(#${kind})`, ...ends });
    const isAside = wanted ? !wanted.includes(arrow.from) && !wanted.includes(arrow.to) : Math.abs(from.y - to.y) > NEAR;
    path.classList.toggle("far", isOrder(arrow) && isAside && !arrow.in_cycle);
    path.classList.toggle("inherited", "heir" in arrow);
  }
  for (const [id, { x, y, width, label, handle }] of frames) {
    const box = add(canvas, "g", { "data-id": id });
    box.classList.toggle("cycle", inCycles.includes(id));
    box.classList.toggle("wanted", wanted?.includes(id) ?? false);
    const link = add(box, "a", { href: `#v${id}` });
    add(link, "title", {}, labels[id]);
    add(link, "rect", { x, y, width, height: BOX, rx: 4 });
    add(link, "text", { x: x + PADDING, y: y + BOX / 2 }, label);
    if (handle) {
      const place = { class: "handle", x: x + width - PADDING, y: y + BOX / 2, role: "button", tabindex: 0 };
      const button = add(box, "text", place, handle);
      button.onclick = () => toggle(id);
      button.onkeydown = (event) => event.key === "Enter" && toggle(id);
    }
  }
  for (const id of all) rows[id].hidden = wanted ? !wanted.includes(id) : !shown.has(id);
  const found = wanted && focus === undefined ? `${wanted.length} found, ` : "";
  document.querySelector("output").value = `${found}${shown.size} of ${all.length} shown`;
}

// Dims all but the box under the pointer, its arrows and their other ends.
function highlight(event) {
  for (const element of canvas.querySelectorAll(".near")) element.classList.remove("near");
  const id = event.target.closest("[data-id]")?.dataset.id;
  canvas.classList.toggle("pointed", id !== undefined);
  const lit = [...canvas.querySelectorAll(`[data-from="${id}"], [data-to="${id}"]`)];
  const ends = new Set([id, ...lit.flatMap((arrow) => [arrow.dataset.from, arrow.dataset.to])]);
  lit.push(...[...canvas.querySelectorAll("[data-id]")].filter((box) => ends.has(box.dataset.id)));
  for (const element of lit) element.classList.add("near");
}

function leaveFocus() {
  if (location.hash) history.pushState(null, "", "#");
  update();
}

for (const type of ["mouseover", "mouseleave", "focusin"]) drawing.addEventListener(type, highlight);
addEventListener("hashchange", update);
search.oninput = leaveFocus;
document.querySelector("#overview").onclick = () => {
  search.value = "";
  leaveFocus();
};
document.querySelector("#unfold").onclick = () => {
  [shown, wanted] = [new Set(all), null];
  draw();
};
update();
