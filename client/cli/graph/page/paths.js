
// What can be lit: the path of an error, the critical path, and the matches of a search.
// Each is {kind, jobs, nodes, edges, note}, where `nodes` and `edges` are those of the picture.

const nodesOf = (someJobs) => [...new Set(someJobs.map((job) => job.node))];

function edgesOf(links) {
  const pairs = new Set(links.map((link) => `${link.from.node.name} ${link.to.node.name}`));
  return graph.edges.filter((edge) => pairs.has(`${edge.from} ${edge.to}`));
}

// An error comes along the links, and from a child to its parent.
function errorPath(start) {
  const origin = jobWithId(start.error.origin);
  const carries = (job) => job.error?.origin === origin.id;
  const causes = new Map();
  for (const link of linksWhere((from, to) => carries(from) && carries(to))) {
    append(causes, link.to, [link.from, link]);
    if (link.kind === "child")
      append(causes, link.from, [link.to, link]);
  }
  const reached = new Map([[start, null]]);
  for (const job of reached.keys())
    for (const [cause, link] of causes.get(job) ?? [])
      if (!reached.has(cause))
        reached.set(cause, {job, link});
  if (!reached.has(origin))
    return {kind: "error", jobs: [origin, start], nodes: nodesOf([origin, start]), edges: [],
            note: "What carried the error between these two is no longer known."};

  const along = [origin], links = [];
  for (let step = reached.get(origin); step; step = reached.get(step.job)) {
    along.push(step.job);
    links.push(step.link);
  }
  return {kind: "error", jobs: along, nodes: nodesOf(along), edges: edgesOf(links)};
}

function criticalPath() {
  return {kind: "critical", jobs: criticalJobs, nodes: nodesOf(criticalJobs),
          edges: graph.edges.filter((edge) => edge.critical)};
}

// Case and the kind of white space do not count, so a phrase is found across two lines.
const plain = (text) => text.toLowerCase().replace(/\s+/g, " ").trim();
let plainTexts = null;

// All that the page calls a state, such as "failed" in the summary and "error" in the picture.
function stateWords(node) {
  return [node.kind === "job" ? "" : node.kind, node.state, node.phase, stateOf(node),
          {error: "failed", canceled: "cancelled"}[node.state] ?? ""];
}

function matches(query) {
  const wanted = plain(query);
  if (!wanted)
    return null;
  plainTexts ??= texts.map((text) => `${plain(safe(text))}\n${plain(safeLines(text))}`);
  const inText = plainTexts.map((text) => text.includes(wanted));
  const inNode = graph.nodes.map((node) => stateWords(node).some((word) => word.includes(wanted)));
  const found = jobs.filter((job) =>
      inNode[job.node.index] || inText[job.kernel] || inText[job.label] || job.id.includes(wanted) ||
      (job.error && inText[job.error.message]) || (wanted === "origin" && isOrigin(job)) ||
      job.values.some((value) => inText[Math.abs(value)]));
  return {kind: "search", jobs: found, nodes: nodesOf(found), edges: []};
}
