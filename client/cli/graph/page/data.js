// The scripts of the page are joined into one, and this one comes first.
//
// `graph` is what --json writes: the nodes and edges of the picture. `jobs` has every member of
// those nodes, whether it is folded or not, and also if it is another kind of outcome.
"use strict";

const byId = (id) => document.getElementById(id);
const {graph, members, looks} = JSON.parse(byId("data").textContent);
const texts = members.texts;

// In `members`, a text is an index into `texts`. The value of a write has a negative one. A job
// has its own paint for its time only if that differs from its node's.
function readJob({i: id, n, k, l = 0, t, p, e, v = []}) {
  const [time, runTime, steps, criticalTime] = t ?? [0, 0, 0, 0];
  return {id, node: graph.nodes[n], kernel: k, label: l, values: v,
          timed: Boolean(t), time, runTime, steps, criticalTime, timePaint: p,
          error: e && {origin: e[0], kernel: e[1], message: e[2]}};
}

const jobs = members.jobs.map(readJob);
members.jobs = null;
const criticalJobs = members.critical.map((index) => jobs[index]);

// The jobs are in the order of their ids.
function jobWithId(id) {
  let low = 0, high = jobs.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (jobs[middle].id < id)
      low = middle + 1;
    else
      high = middle;
  }
  return jobs[low]?.id === id ? jobs[low] : null;
}

// A link is an edge between two jobs: their indexes, a bit for its kind, and its value.
const LINK_KINDS = {1: "after", 2: "data", 4: "waits", 8: "child"};

function linksWhere(test) {
  const found = [], numbers = members.links;
  for (let i = 0; i < numbers.length; i += 4) {
    const from = jobs[numbers[i]], to = jobs[numbers[i + 1]];
    if (test(from, to))
      found.push({from, to, kind: LINK_KINDS[numbers[i + 2]], value: numbers[i + 3]});
  }
  return found;
}

graph.nodes.forEach((node, index) => Object.assign(
    node, {index, status: looks.statuses[index], members: [], before: [], after: []}));
jobs.forEach((job) => job.node.members.push(job));
const named = new Map(graph.nodes.map((node) => [node.name, node]));
for (const edge of graph.edges) {
  named.get(edge.from).after.push(edge);
  named.get(edge.to).before.push(edge);
}

// An item is what can be listed and selected: a job, or a folded node.
const isFold = (item) => "members" in item;
const nodeOf = (item) => isFold(item) ? item : item.node;
const itemOf = (node) => node.count > 1 ? node : node.members[0];
const timeOf = (item) => isFold(item) ? item.time_ns ?? 0 : item.time;
const isOrigin = (job) => job.error?.origin === job.id;
const isUnfinished = (item) => nodeOf(item).phase !== "ended" || nodeOf(item).status === "held";

function append(map, key, element) {
  if (!map.has(key))
    map.set(key, []);
  map.get(key).push(element);
}

// Groups those that failed or were canceled by their origin. Returns a Map.
function byOrigin(someJobs) {
  const groups = new Map();
  for (const job of someJobs)
    if (job.error)
      append(groups, `${job.error.origin} ${job.error.message}`, job);
  return groups;
}
