// Users' text reaches the page only as text nodes, and never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const graph = JSON.parse(byId("graph-data").textContent);
const looks = JSON.parse(byId("looks-data").textContent);
const canvas = byId("canvas");
const svg = canvas.querySelector("svg");
const named = new Map(graph.nodes.map((node) => [node.name, node]));
const LIST_MAX = 50;

// `path` is null, or what is lit: {kind, nodes, edges, note}. A search has no edges.
const shown = {scheme: looks.scheme, selected: null, path: null};

// Text

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child));
  return element;
}

// Controls, also those that reorder text, as \xNN for each byte. The picture has them so too.
function safe(text) {
  const escape = (byte) => "\\x" + byte.toString(16).padStart(2, "0");
  return text.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu,
                      (control) => Array.from(new TextEncoder().encode(control), escape).join(""));
}

function duration(nanoseconds) {
  const units = [[3600e9, "h"], [60e9, "min"], [1e9, "s"], [1e6, "ms"], [1e3, "us"], [1, "ns"]];
  const [size, unit] = units.find(([size]) => nanoseconds >= size) ?? units.at(-1);
  return `${Number((nanoseconds / size).toPrecision(3))} ${unit}`;
}

const number = (count) => count.toLocaleString("en");
const moment = (time) => time && time.slice(0, 23).replace("T", " ") + " UTC";
const spent = (node) => node.time_ns ? duration(node.time_ns) : "";

function titleOf(node) {
  const what = node.label || (node.kind === "job" && node.kernel) || node.kind;
  return (node.count > 1 ? `${number(node.count)} × ` : "") + safe(what);
}

// The view: a point of the picture is at `scale` times that, plus x and y, on the canvas.

const picture = {width: svg.viewBox.baseVal.width, height: svg.viewBox.baseVal.height};
const view = {x: 0, y: 0, scale: 1};
const layer = document.createElementNS(svg.namespaceURI, "g");

function moveTo(x, y, scale) {
  Object.assign(view, {x, y, scale});
  layer.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
}

function scaleToFit(box) {
  return Math.min((canvas.clientWidth - 32) / box.width, (canvas.clientHeight - 32) / box.height, 1.5);
}

function centre(box, scale) {
  moveTo(canvas.clientWidth / 2 - (box.x + box.width / 2) * scale,
         canvas.clientHeight / 2 - (box.y + box.height / 2) * scale, scale);
}

function fit() {
  centre({x: 0, y: 0, ...picture}, scaleToFit(picture));
}

function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const scale = Math.min(Math.max(view.scale * factor, scaleToFit(picture) / 4), 8);
  const ratio = scale / view.scale;
  moveTo(x - (x - view.x) * ratio, y - (y - view.y) * ratio, scale);
}

function boxOf(nodes) {
  const origin = canvas.getBoundingClientRect();
  const boxes = nodes.map((node) => node.element.getBoundingClientRect());
  const edge = (pick, side) => boxes.reduce((best, box) => pick(best, box[side]), boxes[0][side]);
  const left = edge(Math.min, "left"), top = edge(Math.min, "top");
  return {
    x: (left - origin.left - view.x) / view.scale,
    y: (top - origin.top - view.y) / view.scale,
    width: (edge(Math.max, "right") - left) / view.scale,
    height: (edge(Math.max, "bottom") - top) / view.scale,
  };
}

function frame(nodes) {
  const box = boxOf(nodes);
  centre(box, scaleToFit(box));
}

function goTo(node) {
  select(node);
  centre(boxOf([node]), Math.max(view.scale, 1));
}

// Paths

// An error comes along the edges, and from a child to its parent.
function causesOf(node) {
  return [...node.before.map((edge) => [named.get(edge.from), edge]),
          ...node.after.filter((edge) => edge.kinds.includes("child"))
                       .map((edge) => [named.get(edge.to), edge])];
}

function errorPath(start) {
  const origin = named.get(start.origin);
  const mayCarry = (node) => node.first.error && (node.count > 1 || node.origin === start.origin);
  const reached = new Map([[start, null]]);
  for (const node of reached.keys())
    for (const [cause, edge] of causesOf(node))
      if (mayCarry(cause) && !reached.has(cause))
        reached.set(cause, {node, edge});
  if (!reached.has(origin))
    return {kind: "error", nodes: [origin, start], edges: [],
            note: "What carried the error between these two is no longer known."};

  const path = {kind: "error", nodes: [origin], edges: []};
  for (let step = reached.get(origin); step; step = reached.get(step.node)) {
    path.nodes.push(step.node);
    path.edges.push(step.edge);
  }
  return path;
}

function criticalPath() {
  return {kind: "critical", nodes: graph.critical_path.nodes.map((name) => named.get(name)),
          edges: graph.edges.filter((edge) => edge.critical), note: looks.critical};
}

function togglePath(path) {
  shown.path = shown.path?.kind === path.kind ? null : path;
  byId("search").value = "";
  render();
  if (shown.path)
    frame(path.nodes);
}

// Search

function wordsOf(node) {
  const values = [...node.before, ...node.after].flatMap((edge) => edge.values);
  return [...node.ids, node.kind === "job" ? "" : node.kind, node.state, node.phase, node.kernel,
          node.label, node.first.error?.message, ...values]
      .map((text) => safe(text ?? "").toLowerCase());
}

function search() {
  const wanted = byId("search").value.trim().toLowerCase();
  const nodes = graph.nodes.filter((node) => node.words.some((text) => text.includes(wanted)));
  shown.path = wanted ? {kind: "search", nodes, edges: []} : null;
  select(null);
}

function nextMatch(step) {
  const nodes = shown.path?.kind === "search" ? shown.path.nodes : [];
  const at = nodes.indexOf(shown.selected);
  if (nodes.length)
    goTo(nodes.at((at < 0 && step < 0 ? -1 : at + step) % nodes.length));
}

// The panel

function paintOf(node) {
  const scheme = looks.schemes[shown.scheme];
  return scheme.paints[scheme.chosen[node.index]];
}

function swatch(paint) {
  const element = make("i", {className: "swatch"});
  Object.assign(element.style, {background: paint.fill, borderColor: paint.line});
  return element;
}

// Each item is a node and a remark.
function list(id, heading, items) {
  const row = ([node, remark]) => make("li", {}, make(
      "button", {onclick: () => goTo(node)}, swatch(paintOf(node)),
      make("span", {className: "name"}, titleOf(node)), make("span", {className: "faint"}, remark)));
  const rest = items.length - LIST_MAX;
  return items.length ? [
    make("h3", {}, heading),
    make("ol", {id}, items.slice(0, LIST_MAX).map(row)),
    rest > 0 && make("p", {className: "faint"}, `and ${number(rest)} more`),
  ] : [];
}

const withTimes = (nodes) => nodes.map((node) => [node, spent(node)]);

function facts(pairs) {
  return make("dl", {}, pairs.filter(([, value]) => value).flatMap(
      ([name, value]) => [make("dt", {}, name), make("dd", {}, safe(String(value)))]));
}

function timeFacts(node) {
  if (node.kind !== "job")
    return [];
  if (!node.timed)
    return [["Time spent", "not timed"]];
  const part = node.timed < node.count ? `, by the ${number(node.timed)} that are timed` : "";
  return [["Time spent", (spent(node) || "none") + part],
          ["Steps", node.steps && `${number(node.steps)}, in ${duration(node.run_time_ns)}`]];
}

function stateOf(node) {
  if (node.kind === "buffer" && node.state === "done")
    return "granted";
  return node.phase === "ended" ? node.state : `${node.state}, ${node.phase}`;
}

function ownFacts(job) {
  return [["Waits for", job.waits_for],
          ["Progress", job.progress && `${job.progress.done} of ${job.progress.total}`],
          ["Result", job.result], ["Parent", job.parent],
          ["Priority", job.priority !== "normal" && job.priority],
          ["Client", `pid ${job.pid}, uid ${job.uid}` + (job.detached ? ", detached" : "")],
          ["Submitted", moment(job.submitted_at)], ["Started", moment(job.started_at)],
          ["Ended", moment(job.ended_at)]];
}

function errorSection(node) {
  const error = node.first.error;
  if (!error)
    return [];
  const origin = named.get(node.origin);
  const where = [error.origin, error.kernel && `(${safe(error.kernel)})`].filter(Boolean).join(" ");
  const button = make("button", {id: "to-origin"}, "Show the path to the origin");
  button.setAttribute("aria-pressed", shown.path?.kind === "error");
  button.onclick = () => togglePath(errorPath(node));
  return [
    make("h3", {}, (node.state === "error" ? "Error" : "Cancel") + (node.count > 1 ? " of the first" : "")),
    make("p", {id: "message"}, safe(error.message)),
    error.origin && make("p", {}, origin === node ? "It began here."
        : `It began in ${where}` + (origin ? "." : ", which is not in this graph.")),
    origin && origin !== node && button,
  ];
}

function details(node) {
  const one = node.count === 1;
  const why = (edge) => [...edge.kinds.filter((kind) => kind !== "data" || !edge.values.length),
                         ...edge.values.map(safe)].join(", ").replace(/^data$/, "a value");
  const more = node.count - node.ids.length;
  return [
    make("h2", {}, titleOf(node)),
    facts([[one ? "Id" : "Ids", node.ids.join(" ") + (more ? ` and ${number(more)} more` : "")],
           ["Kind", node.kind !== "job" && node.kind], ["Kernel", node.kernel ?? "several"],
           ["State", stateOf(node)],
           ...timeFacts(node), ...(one ? ownFacts(node.first) : [])]),
    ...errorSection(node),
    ...pathSection(),
    ...list("before", "Comes after", node.before.map((edge) => [named.get(edge.from), why(edge)])),
    ...list("after", "Leads to", node.after.map((edge) => [named.get(edge.to), why(edge)])),
  ];
}

function pathSection() {
  const headings = {critical: "Critical path", error: "From the origin", search: "Matches"};
  const path = shown.path;
  return path ? [...list("path", headings[path.kind], withTimes(path.nodes)),
                 path.kind === "error" && path.note && make("p", {}, path.note)] : [];
}

function overview() {
  const origins = graph.nodes.filter((node) => node.state === "error" && node.origin === node.name);
  const longest = graph.nodes.filter((node) => node.time_ns).sort((a, b) => b.time_ns - a.time_ns);
  return [
    make("h2", {}, looks.summary),
    graph.jobs && make("p", {}, looks.critical),
    make("p", {className: "faint"},
         `${graph.source === "recording" ? "Recorded until" : "As of"} ${moment(graph.taken_at)}`),
    ...(shown.path ? pathSection() : [
      ...list("origins", "Where errors began", withTimes(origins)),
      ...list("longest", "Most time spent", withTimes(longest.slice(0, 8))),
      make("h3", {}, "Getting around"),
      make("p", {className: "faint"}, "Click a job for its details. Drag or use the arrow keys to " +
           "pan, and scroll or press + and − to zoom. 0 fits, / searches, and Esc clears."),
    ]),
  ];
}

// Putting `shown` on the page

function paint() {
  for (const node of graph.nodes) {
    node.shape.setAttribute("fill", paintOf(node).fill);
    for (const outline of node.element.querySelectorAll("path, polygon, polyline"))
      outline.setAttribute("stroke", paintOf(node).line);
  }
  byId("legend").replaceChildren(...looks.schemes[shown.scheme].paints
      .filter((paint) => paint.used).map((paint) => make("span", {}, swatch(paint), paint.meaning)));
  for (const scheme of Object.keys(looks.schemes))
    byId("by-" + scheme).setAttribute("aria-pressed", scheme === shown.scheme);
}

function render() {
  const {path, selected} = shown;
  const lit = new Set(path ? [...path.nodes, ...path.edges] : []);
  const near = new Set(selected && !path ? [...selected.before, ...selected.after] : []);
  for (const item of [...graph.nodes, ...graph.edges]) {
    item.element.classList.toggle("lit", lit.has(item));
    item.element.classList.toggle("near", near.has(item));
    item.element.classList.toggle("selected", item === selected);
  }
  canvas.classList.toggle("narrowed", Boolean(path));
  if (path)
    canvas.dataset.path = path.kind;
  else
    delete canvas.dataset.path;
  byId("critical").setAttribute("aria-pressed", path?.kind === "critical");
  const matches = path?.kind === "search" ? path.nodes.length : null;
  byId("found").textContent = matches === null ? "" : `${matches} ${matches === 1 ? "match" : "matches"}`;
  byId("panel").replaceChildren(...(selected ? details(selected) : overview()).filter((part) => part));
}

// The path of an error stays for as long as the selection is on it.
function select(node) {
  shown.selected = node;
  if (shown.path?.kind === "error" && !shown.path.nodes.includes(node))
    shown.path = null;
  render();
  byId("panel").scrollTop = 0;
}

// Input

const nodeAt = (element) => graph.nodes[element.closest(".node")?.id.slice(1)] ?? null;

function listenToPointer() {
  let press = null;
  canvas.onpointerdown = (event) => {
    if (event.button !== 0 || !event.isPrimary)
      return;
    press = {x: event.clientX, y: event.clientY, view: {...view}, node: nodeAt(event.target)};
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!press || !event.isPrimary)
      return;
    const dx = event.clientX - press.x, dy = event.clientY - press.y;
    press.moved ||= Math.hypot(dx, dy) > 4;
    canvas.classList.toggle("dragging", press.moved);
    if (press.moved)
      moveTo(press.view.x + dx, press.view.y + dy, view.scale);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    if (press && !press.moved && event.type === "pointerup")
      select(press.node);
    press = null;
    canvas.classList.remove("dragging");
  };
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    const origin = canvas.getBoundingClientRect();
    zoom(Math.exp(-pixels / 500), event.clientX - origin.left, event.clientY - origin.top);
  }, {passive: false});
}

function onKey(event) {
  const pan = (dx, dy) => () => moveTo(view.x + dx, view.y + dy, view.scale);
  const clear = () => {
    byId("search").value = "";
    byId("search").blur();
    search();
  };
  const actions = event.target === byId("search")
      ? {Escape: clear, Enter: () => nextMatch(event.shiftKey ? -1 : 1)}
      : {Escape: clear, "/": () => byId("search").focus(), "0": fit,
         "+": () => zoom(1.4), "=": () => zoom(1.4), "-": () => zoom(1 / 1.4),
         ArrowLeft: pan(80, 0), ArrowRight: pan(-80, 0), ArrowUp: pan(0, 80), ArrowDown: pan(0, -80),
         Enter: nodeAt(event.target) && (() => goTo(nodeAt(event.target)))};
  if (actions[event.key] && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    actions[event.key]();
  }
}

function listen() {
  listenToPointer();
  document.onkeydown = onKey;
  byId("search").oninput = search;
  byId("zoom-in").onclick = () => zoom(1.4);
  byId("zoom-out").onclick = () => zoom(1 / 1.4);
  byId("fit").onclick = fit;
  byId("critical").disabled = !graph.jobs;
  byId("critical").onclick = () => {
    shown.selected = null;
    togglePath(criticalPath());
  };
  for (const scheme of Object.keys(looks.schemes)) {
    byId("by-" + scheme).onclick = () => {
      shown.scheme = scheme;
      paint();
      render();
    };
  }
}

// Graphviz's picture has a size, a background and tooltips, and the page has its own.
function adoptPicture() {
  svg.querySelectorAll("title, .graph > polygon").forEach((element) => element.remove());
  ["width", "height", "viewBox"].forEach((name) => svg.removeAttribute(name));
  layer.id = "layer";
  layer.append(...svg.children);
  svg.append(layer);

  graph.nodes.forEach((node, index) => {
    const element = byId("n" + index);
    Object.assign(node, {index, element, shape: element.querySelector("path, polygon"), before: [], after: []});
    node.shape.classList.add("shape");
    element.setAttribute("tabindex", 0);
    element.setAttribute("role", "button");
  });
  // The browser's font may be another than the one that Graphviz measured.
  const boxes = graph.nodes.map((node) => node.shape.getBBox());
  graph.nodes.forEach((node, index) => node.element.querySelectorAll("text").forEach((line) => {
    line.setAttribute("x", boxes[index].x + boxes[index].width / 2);
    line.setAttribute("text-anchor", "middle");
  }));
  graph.edges.forEach((edge, index) => {
    edge.element = byId("e" + index) ?? make("span"); // Graphviz drops an edge that it cannot route
    named.get(edge.from).after.push(edge);
    named.get(edge.to).before.push(edge);
  });
  graph.nodes.forEach((node) => Object.assign(node, {words: wordsOf(node)}));
}

adoptPicture();
byId("warnings").append(...graph.warnings.map((warning) => make("p", {}, warning)));
paint();
render();
listen();
fit();
