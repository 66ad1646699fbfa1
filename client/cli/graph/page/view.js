
// The view: a point of the picture is at `scale` times that, plus x and y, on the canvas.

const canvas = byId("canvas");
const svg = canvas.querySelector("svg");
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

function isInView(node) {
  const box = node.element.getBoundingClientRect(), all = canvas.getBoundingClientRect();
  return box.left >= all.left && box.right <= all.right && box.top >= all.top && box.bottom <= all.bottom;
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
    Object.assign(node, {element, shape: element.querySelector("path, polygon")});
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
  });
}
