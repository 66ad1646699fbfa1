
// The panel beside the picture. It shows `shown`, and its buttons call the actions of page.js.

const LIST_START = 50;
const TOP_START = 10;

// `selected` is an item or null. `path` is null or what is lit. `lengths` has the lists that grew.
const shown = {scheme: looks.scheme, selected: null, path: null, lengths: new Map()};

function paintOf(item) {
  const scheme = looks.schemes[shown.scheme];
  const own = shown.scheme === "time" ? item.timePaint : null;
  return scheme.paints[own ?? scheme.chosen[nodeOf(item).index]];
}

function swatch(paint) {
  const element = make("i", {className: "swatch"});
  Object.assign(element.style, {background: paint.fill, borderColor: paint.line});
  return element;
}

// Many jobs have one title, so one without a label also has the end of its id.
function row(id, item, remark) {
  const button = make(
      "button", {id, onclick: () => goTo(item)}, swatch(paintOf(item)),
      make("span", {className: "name"}, titleOf(item)),
      !isFold(item) && !item.label && make("span", {className: "id"}, shortId(item)),
      make("span", {className: "remark"}, remark));
  button.setAttribute("aria-current", item === shown.selected);
  return make("li", {}, button);
}

// Its button doubles it, so that a few presses reach the end of any list.
function list(id, heading, items, remarkOf = spent, start = LIST_START) {
  if (!items.length)
    return [];
  const length = shown.lengths.get(id) ?? start, rest = items.length - length;
  const more = Math.min(rest, Math.max(length, LIST_START));
  const grow = () => {
    shown.lengths.set(id, length + more);
    render();
    byId(`${id}-${length}`).focus();
  };
  return [
    make("h3", {}, heading),
    make("ol", {id}, items.slice(0, length).map((item, i) => row(`${id}-${i}`, item, remarkOf(item)))),
    rest > 0 && make("button", {id: id + "-more", className: "more", onclick: grow},
                     more < rest ? `Show ${number(more)} more of ${number(rest)}`
                                 : `Show ${number(rest)} more`),
  ];
}

const slowestFirst = (items) => items.toSorted((a, b) => timeOf(b) - timeOf(a));

function linkTo(item, text = titleOf(item)) {
  return make("button", {className: "link", title: item.id ?? "", onclick: () => goTo(item)}, text);
}

// A sentence of the daemon's, where each id of this graph becomes a link. It has the kinds.
function linked(sentence) {
  return safe(sentence).split(/\b([0-9a-f]{16})\b/).map((part, i) => {
    const job = i % 2 && jobWithId(part);
    if (!job)
      return i % 2 ? `${part} (not in this graph)` : part;
    return job.label || job.node.kind === "job" ? linkTo(job) : linkTo(job, shortId(job));
  });
}

// A value is text that is safe, an element or an array of those.
function facts(pairs) {
  return make("dl", {}, pairs.filter(([, value]) => value).flatMap(
      ([name, value]) => [make("dt", {}, name), make("dd", {}, value)]));
}

function timeFacts(job) {
  if (job.node.kind !== "job")
    return [];
  if (!job.timed)
    return [["Time spent", "not timed"]];
  return [["Time spent", spent(job) || "none"],
          ["On the path", job.criticalTime && duration(job.criticalTime)],
          ["Steps", job.steps && `${number(job.steps)}, in ${duration(job.runTime)}`]];
}

function valueFacts(job) {
  const names = (sign) => [...new Set(job.values.filter((value) => value * sign > 0))]
      .map((value) => safe(texts[value * sign])).join(", ");
  return [["Reads", names(1)], ["Writes", names(-1)]];
}

// The page has these only for the first member of a node.
function recordFacts(job) {
  const record = job.node.first;
  if (record.id !== job.id)
    return [];
  return [["Waits for", record.waits_for && linked(record.waits_for)],
          ["In one step", record.long_step_ns && `for ${duration(record.long_step_ns)}`],
          ["Progress", record.progress && `${record.progress.done} of ${record.progress.total}`],
          ["Result", record.result], ["Parent", record.parent && linked(record.parent)],
          ["Priority", record.priority !== "normal" && record.priority],
          ["Client", `pid ${record.pid}, uid ${record.uid}` + (record.detached ? ", detached" : "")],
          ["Submitted", moment(record.submitted_at)], ["Started", moment(record.started_at)],
          ["Ended", moment(record.ended_at)]];
}

function originSentence(item, error) {
  const origin = jobWithId(error.origin);
  const kernel = error.kernel ? ` (${safe(texts[error.kernel])})` : "";
  if (origin === item)
    return make("p", {}, "It began here.");
  if (origin)
    return make("p", {id: "origin"}, "It began in ", linkTo(origin), origin.label ? kernel : "", ".");
  return /[^0]/.test(error.origin) &&
         make("p", {id: "origin"}, `It began in ${error.origin}${kernel}, which is not in this graph.`);
}

// All members of a folded node have the error of `job`.
function errorSection(item, job) {
  if (!job.error)
    return [];
  const origin = jobWithId(job.error.origin);
  const button = make("button", {id: "to-origin", onclick: () => togglePath(errorPath(job))},
                      "Show the path to the origin");
  button.setAttribute("aria-pressed", shown.path?.kind === "error");
  return [
    make("h3", {}, job.node.state === "error" ? "Error" : "Cancel"),
    make("p", {id: "message"}, safeLines(texts[job.error.message])),
    originSentence(item, job.error),
    origin && origin !== item && button,
  ];
}

// One row for each origin. Where that has left the graph, the first job with its error stands in.
function originList(heading, someJobs) {
  const origins = [...byOrigin(someJobs).values()]
      .map(([first]) => jobWithId(first.error.origin) ?? first);
  const firstLine = (job) => safeLines(texts[job.error?.message ?? 0]).split("\n")[0];
  return list("origins", heading, origins,
              (job) => (isOrigin(job) ? "" : "from a job that is not in this graph: ") + firstLine(job),
              TOP_START);
}

// `pairs` has an item and a reason for each link. What is unfinished comes first.
function neighbourList(id, heading, pairs) {
  const reasons = new Map();
  for (const [item, reason] of pairs)
    append(reasons, item, reason);
  const items = [...reasons.keys()].sort((a, b) => isUnfinished(b) - isUnfinished(a));
  const status = (item) => nodeOf(item).status === "done" ? "" : ` · ${nodeOf(item).status}`;
  return list(id, heading, items, (item) => [...new Set(reasons.get(item))].join(", ") + status(item));
}

// A job has other jobs as neighbours, and a folded node has other nodes.
function neighbourLists(item) {
  const end = isFold(item) ? (job) => itemOf(job.node) : (job) => job;
  const links = linksWhere((from, to) => (end(from) === item) !== (end(to) === item));
  const why = (link) => link.kind === "data" ? safe(texts[link.value]) || "a value" : link.kind;
  return [
    ...neighbourList("before", "Comes after", links.filter((link) => end(link.to) === item)
        .map((link) => [end(link.from), link.kind === "child" ? "parent" : why(link)])),
    ...neighbourList("after", "Leads to", links.filter((link) => end(link.from) === item)
        .map((link) => [end(link.to), why(link)])),
  ];
}

function pathSection() {
  const headings = {critical: "Critical path", error: "From the origin", search: "Matches"};
  const path = shown.path;
  const byTime = path?.kind === "critical" && graph.critical_path.measure === "time";
  const share = (job) => (job.criticalTime < job.time ? `${duration(job.criticalTime)} of ` : "") + spent(job);
  return path ? [...list("path", headings[path.kind], path.jobs, byTime ? share : spent),
                 path.note && make("p", {}, path.note)] : [];
}

const heading = (text) => make("h2", {id: "heading", tabIndex: -1}, text);

function jobDetails(job) {
  const node = job.node;
  return [
    heading(titleOf(job)),
    facts([["Id", job.id], ["Kind", node.kind !== "job" && node.kind],
           ["Kernel", safe(texts[job.kernel])], ["State", stateOf(node)],
           ["Folded into", node.count > 1 && linkTo(node)],
           ...timeFacts(job), ...valueFacts(job), ...recordFacts(job)]),
    ...errorSection(job, job),
    ...pathSection(),
    ...neighbourLists(job),
  ];
}

function foldDetails(node) {
  const part = node.timed < node.count ? `, by the ${number(node.timed)} that are timed` : "";
  const time = node.timed ? (node.time_ns ? `${spent(node)} in all` : "none") + part : "not timed";
  return [
    heading(titleOf(node)),
    facts([["Kind", node.kind !== "job" && node.kind], ["Kernel", safe(node.kernel ?? "several")],
           ["State", stateOf(node)], ["Time spent", node.kind === "job" && time],
           ["Slowest", node.longest_ns && duration(node.longest_ns)],
           ["On the path", node.critical_ns && duration(node.critical_ns)],
           ["Steps", node.steps && `${number(node.steps)}, in ${duration(node.run_time_ns)}`]]),
    ...(node.mixed_origins ? originList("Origins", node.members)
                           : errorSection(node, node.members[0])),
    ...pathSection(),
    ...list("members", "Members", slowestFirst(node.members), spent, TOP_START),
    ...neighbourLists(node),
  ];
}

const slowestJobs = slowestFirst(jobs.filter(timeOf));

function overview() {
  const folds = graph.nodes.filter((node) => node.count > 1 && node.time_ns);
  return [
    heading(looks.summary),
    graph.jobs && make("p", {}, looks.critical),
    make("p", {className: "faint"},
         `${graph.source === "recording" ? "Recorded until" : "As of"} ${moment(graph.taken_at)}`),
    ...(shown.path ? pathSection() : [
      ...originList("Where errors began", jobs.filter((job) => job.node.state === "error")),
      ...list("longest", "Slowest jobs", slowestJobs, spent, TOP_START),
      ...list("folds", "Most time in folded nodes", slowestFirst(folds), spent, TOP_START),
      make("h3", {}, "Getting around"),
      make("p", {className: "faint"}, "Click a job for its details. Drag or use the arrow keys to " +
           "pan, and scroll or press + and − to zoom. 0 fits, / searches, and Esc clears."),
    ]),
  ];
}

// The keyboard's focus stays in the panel: on the same button if that is still there.
function renderPanel() {
  const panel = byId("panel"), focused = document.activeElement, item = shown.selected;
  const hadFocus = panel.contains(focused);
  const parts = !item ? overview() : isFold(item) ? foldDetails(item) : jobDetails(item);
  const pathScroll = byId("path")?.scrollTop;
  panel.replaceChildren(...parts.filter((part) => part));
  panel.classList.toggle("details", Boolean(item));
  if (pathScroll && byId("path"))
    byId("path").scrollTop = pathScroll;
  if (hadFocus)
    (byId(focused.id || "heading") ?? byId("heading")).focus({preventScroll: true});
}
