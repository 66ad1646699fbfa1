
// Words for the data. Users' text reaches the page only as text nodes, and never as markup.

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat())
    if (child)
      element.append(child);
  return element;
}

// Controls, also those that reorder text, as \xNN for each byte. The picture has them so too.
function safe(text) {
  const escape = (byte) => "\\x" + byte.toString(16).padStart(2, "0");
  return text.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu,
                      (control) => Array.from(new TextEncoder().encode(control), escape).join(""));
}

// A message keeps its lines and tabs.
function safeLines(text) {
  return text.replaceAll("\r\n", "\n").replace(/[^\n\t]+/g, safe).trimEnd();
}

// As the command writes it, so that the panel agrees with the picture.
function duration(nanoseconds) {
  const seconds = Math.floor(nanoseconds / 1e9);
  const long = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]];
  const at = long.findIndex(([size]) => seconds >= size);
  if (at >= 0 && at < 3) {
    const [[large, largeUnit], [small, smallUnit]] = long.slice(at);
    return `${Math.floor(seconds / large)} ${largeUnit} ` +
           `${Math.floor(seconds % large / small)} ${smallUnit}`;
  }
  const [size, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "us"]]
      .find(([size]) => nanoseconds >= size * 0.9995) ?? [1, "ns"];
  return `${Number((nanoseconds / size).toPrecision(3))} ${unit}`;
}

const number = (count) => count.toLocaleString("en");
const counted = (count, one, many = one + "s") => `${number(count)} ${count === 1 ? one : many}`;
const moment = (time) => time && time.slice(0, 23).replace("T", " ") + " UTC";
const shortId = (job) => "…" + job.id.slice(-6);
const spent = (item) => timeOf(item) ? duration(timeOf(item)) : "";

function titleOf(item) {
  const [label, kernel] = isFold(item) ? [item.label, item.kernel]
                                       : [texts[item.label], texts[item.kernel]];
  const kind = nodeOf(item).kind;
  return (isFold(item) ? `${number(item.count)} × ` : "") +
         safe(label || (kind === "job" && kernel) || kind);
}

function stateOf(node) {
  if (node.kind === "buffer" && node.state === "done")
    return node.status === "held" ? "granted, held" : "granted";
  return node.phase === "ended" ? node.state : `${node.state}, ${node.phase}`;
}
