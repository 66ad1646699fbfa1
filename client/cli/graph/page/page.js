
// What the reader can do, and putting its result on the page.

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

function matchesInWords() {
  if (shown.path?.kind !== "search")
    return "";
  const at = shown.path.jobs.indexOf(shown.selected);
  return (at < 0 ? "" : `${number(at + 1)} of `) + counted(shown.path.jobs.length, "match", "matches");
}

function render() {
  const path = shown.path, selected = shown.selected && nodeOf(shown.selected);
  const lit = new Set(path ? [...path.nodes, ...path.edges] : []);
  const near = new Set(selected && !path ? [...selected.before, ...selected.after] : []);
  for (const part of [...graph.nodes, ...graph.edges]) {
    part.element.classList.toggle("lit", lit.has(part));
    part.element.classList.toggle("near", near.has(part));
    part.element.classList.toggle("selected", part === selected);
  }
  canvas.classList.toggle("narrowed", Boolean(path));
  if (path)
    canvas.dataset.path = path.kind;
  else
    delete canvas.dataset.path;
  byId("critical").setAttribute("aria-pressed", path?.kind === "critical");
  byId("found").textContent = matchesInWords();
  renderPanel();
}

// The path of an error stays for as long as the selection is on it.
function select(item) {
  shown.selected = item;
  const path = shown.path;
  if (path?.kind === "error" && !path.jobs.includes(item) && !path.nodes.includes(item))
    shown.path = null;
  for (const id of shown.lengths.keys())
    if (id !== "path")
      shown.lengths.delete(id);
  // Only the rows of a path mean the same for the next selection.
  const leaves = document.activeElement.matches("#panel :not(#path *)");
  render();
  document.querySelector("#path [aria-current=true]")?.scrollIntoView({block: "nearest"});
  byId("panel").scrollTop = 0;
  if (leaves)
    byId("heading").focus();
}

function goTo(item) {
  select(item);
  centre(boxOf([nodeOf(item)]), Math.max(view.scale, 1));
}

function setPath(path) {
  shown.path = path;
  shown.lengths.delete("path");
}

function togglePath(path) {
  setPath(shown.path?.kind === path.kind ? null : path);
  byId("search").value = "";
  render();
  if (shown.path)
    frame(path.nodes);
}

function search() {
  setPath(matches(byId("search").value));
  select(null);
}

function nextMatch(step) {
  const found = shown.path?.kind === "search" ? shown.path.jobs : [];
  const at = found.indexOf(shown.selected);
  if (found.length)
    goTo(found.at((at < 0 && step < 0 ? -1 : at + step) % found.length));
}

// The keyboard's focus goes back to the picture, where it left off.
function clear() {
  const node = shown.selected ? nodeOf(shown.selected) : nodeAt(document.activeElement);
  byId("search").value = "";
  search();
  (node?.element ?? byId("heading")).focus({preventScroll: true});
}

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
      select(press.node && itemOf(press.node));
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
  const node = nodeAt(event.target);
  const open = node && (() => {
    goTo(itemOf(node));
    byId("heading").focus();
  });
  const actions = event.target === byId("search")
      ? {Escape: clear, Enter: () => nextMatch(event.shiftKey ? -1 : 1)}
      : {Escape: clear, "/": () => byId("search").focus(), "0": fit,
         "+": () => zoom(1.4), "=": () => zoom(1.4), "-": () => zoom(1 / 1.4),
         ArrowLeft: pan(80, 0), ArrowRight: pan(-80, 0), ArrowUp: pan(0, 80), ArrowDown: pan(0, -80),
         Enter: open, " ": open};
  if (actions[event.key] && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    actions[event.key]();
  }
}

// The Tab key reaches nodes that are out of view.
function onFocus(event) {
  const node = nodeAt(event.target);
  if (node && event.target.matches(":focus-visible") && !isInView(node))
    centre(boxOf([node]), view.scale);
}

function listen() {
  listenToPointer();
  document.onkeydown = onKey;
  canvas.addEventListener("focusin", onFocus);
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

adoptPicture();
byId("warnings").append(...graph.warnings.map((warning) => make("p", {}, warning)));
paint();
render();
listen();
fit();
