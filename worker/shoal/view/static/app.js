// Holds the reader's choices, gets the state from the page itself or from the server, and draws.

const POLL_MILLISECONDS = 1000;
const NARROW = matchMedia("(max-width: 980px)");
const PRINT = matchMedia("print");

const report = JSON.parse(byId("state").textContent);
const clusterMap = new ClusterMap();
let choice = readAddress();
let recentOnly = true;
let printing = false;

/** What the server last said. `scene` is always that of `choice`, or else null. */
const live = {
  state: null,
  scene: null,
  version: null,
  answeredAt: null,
  isDown: false,
  news: null,
  origin: null,
  find: null,
};
let polls = 0;

function currentScene() {
  if (!report) return live.scene;
  if (!report.groups) return choice.group === null ? report.scenes[0] : null;
  choice.group ??= report.groups.rows[0].group;
  return report.scenes[report.groups.rows.findIndex(({ group }) => group === choice.group)];
}

function currentGroups() {
  if (!report) return live.state?.groups;
  const text = byId("find-group").value.toLowerCase();
  if (!report.groups || !text) return report.groups;
  const rows = report.groups.rows.filter(({ group }) => group.toLowerCase().includes(text));
  return { ...report.groups, rows, found: rows.length };
}

/** Until there is a scene, the server may propose a source that the reader has not chosen. */
const shownPlace = () => ({ ...choice, source: choice.source ?? live.state?.source ?? null });

function draw() {
  keepingFocus(() => {
    const scene = currentScene();
    drawAround(scene);
    if (scene) drawScene(scene, printing || PRINT.matches);
    writeAddress(choice);
  });
}

function drawAround(scene) {
  const groups = currentGroups();
  document.querySelector("main").hidden = !scene && !groups;
  document.querySelector("main").classList.toggle("no-scene", !scene);
  byId("waiting").hidden = Boolean(scene);
  byId("waiting").textContent = scene ? "" : whyNoScene();
  drawSource(live.state?.sources ?? [], shownPlace());
  drawGroups(groups, choice);
  drawTotals(scene);
  const status = live.isDown
    ? { kind: "stopped", text: "not live", detail: lostContact(scene) }
    : live.state?.status;
  drawStatus(scene || live.isDown ? status : null);
  const link = html("button", { class: "link", value: "notes" }, "Details");
  drawNotices([
    ["stopped", "unknown"].includes(status?.kind) &&
      (scene || live.isDown) && [status.kind, status.detail],
    live.news && ["delayed", live.news],
    scene?.truncated && [
      "delayed",
      "This snapshot was cut to fit into one Kafka record, so some details are missing.",
    ],
    ...(report?.notes ?? [])
      .filter(({ warning }) => warning)
      .map(({ text, items }) => [
        "delayed",
        own(text),
        " ",
        items.length > 0 && link.cloneNode(true),
      ]),
  ]);
}

function drawScene(scene, onPaper) {
  choice.cluster ??= scene.clusters[0]?.id ?? null;
  const found = onPaper ? null : search(scene, byId("find").value);
  for (const button of byId("range").children) {
    set(button, { "aria-pressed": (button.value === "recent") === recentOnly });
  }
  drawList(scene, choice.cluster, found);
  drawDetail(scene, choice.cluster);
  drawEveryDetail(scene, onPaper);
  drawEvents(scene);
  drawOutliers(scene);
  drawChart(scene, choice.cluster, found, recentOnly, onPaper);
  clusterMap.draw(scene, choice.cluster, found, onPaper);
}

function lostContact(scene) {
  const since = live.answeredAt ? ` It last did at ${when(live.answeredAt)}.` : "";
  return `The view's server does not answer.${since}${scene ? " This is the picture from then." : ""}`;
}

function whyNoScene() {
  const { source, group } = shownPlace();
  const name = group === null ? sourceName(source) : `Group ${group}`;
  if (report) return `${name} is not in this report.`;
  if (live.isDown) return source === null && group === null ? "" : `${name} cannot be loaded.`;
  if (live.state?.outage) return live.state.outage;
  if (!live.state?.caught_up) return "Reading what has been published so far.";
  if (live.state.isStale) return "Loading.";
  if (group !== null) return `${name} has no snapshot. It may have expired, or be misspelt.`;
  if (source === null) return "Waiting for the first snapshot.";
  return source === "merged" ? "There is no merged view yet." : `${name} has no snapshot.`;
}

/** Ids belong to one model, so nothing of the last one may stay on the page. */
function go(next, isStep) {
  const isSame = next.source === choice.source && next.group === choice.group;
  choice = next;
  writeAddress(choice, isStep);
  if (!isSame) {
    Object.assign(live, { scene: null, version: null, news: null });
    if (live.state) live.state.isStale = true;
    clusterMap.clear();
  }
  draw();
  if (!report && !isSame) refresh();
}

async function refresh() {
  const poll = ++polls;
  const { source, group } = choice;
  const find = byId("find-group").value;
  const asked = parameters({ source, group, find, version: live.version });
  let state = null;
  try {
    state = await (await fetch(`state?${asked}`, { signal: AbortSignal.timeout(5000) })).json();
  } catch {
    // The page says so below.
  }
  if (poll !== polls) return;
  Object.assign(live, { isDown: !state, find });
  if (state) take(state);
  const isChanged = state?.scene || !live.scene;
  isChanged ? draw() : keepingFocus(() => drawAround(live.scene));
}

/** What the server chose becomes the reader's choice, so that it never changes by itself. */
function take(state) {
  const before = live.state;
  drawTitle(state.title);
  if (before && state.title !== before.title) {
    startAgain(`This address showed ${before.title}, and now shows ${state.title}.`);
  } else if (live.origin && state.origin && state.origin !== live.origin) {
    startAgain("The topics were made anew, so the clusters and their ids have started again.");
  } else if (before?.caught_up && choice.source !== null && choice.source !== "merged") {
    const has = ({ sources }) => sources.includes("merged");
    if (has(state) && !has(before))
      live.news = "The merge has started. The menu above now offers all partitions as one.";
  }
  Object.assign(live, { state, version: state.version, answeredAt: Date.now() / 1000 });
  live.origin = state.origin ?? live.origin;
  live.scene = state.version === null ? null : (state.scene ?? live.scene);
  if (live.scene) Object.assign(choice, { source: state.source, group: state.group });
}

function startAgain(news) {
  live.news = news;
  choice.cluster = null;
  clusterMap.clear();
}

async function poll() {
  try {
    if (!document.hidden) await refresh();
  } finally {
    setTimeout(poll, POLL_MILLISECONDS);
  }
}

function chooseCluster(id) {
  choice.cluster = id;
  draw();
  byId("detail").scrollTop = 0;
  if (NARROW.matches) byId("detail").scrollIntoView({ block: "start" });
  else document.querySelector(`[data-key="cluster ${id}"]`)?.scrollIntoView({ block: "nearest" });
}

document.addEventListener("click", ({ target }) => {
  const { cluster, group, source } = target.closest("[data-cluster], [data-group]")?.dataset ?? {};
  if (cluster !== undefined) chooseCluster(Number(cluster));
  else if (group !== undefined) go({ source: report ? null : source, group, cluster: null }, true);
  else if (target.value === "notes") byId("notes").scrollIntoView();
  else if (target.matches("#range button, #zone")) {
    if (target.id === "zone") clock.utc = !clock.utc;
    else recentOnly = target.value === "recent";
    draw();
  }
});
byId("source").addEventListener("change", ({ target }) =>
  go({ source: target.value, group: null, cluster: null }, true),
);
byId("find").addEventListener("input", draw);
byId("find-group").addEventListener("input", report ? draw : refresh);
for (const [field, list] of [
  ["find", "clusters"],
  ["find-group", "groups"],
]) {
  byId(field).addEventListener("keydown", async ({ key }) => {
    if (key !== "Enter") return;
    // The list of groups may still be that of the letters before.
    while (!report && live.find !== byId("find-group").value) await refresh();
    byId(list).querySelector(".row")?.click();
  });
}
addEventListener("popstate", () => go(readAddress(), false));
// A tab in the background does not poll, so what it says of being live is out of date.
document.addEventListener("visibilitychange", () => {
  if (report) return;
  drawStatus(null);
  if (!document.hidden) refresh();
});
for (const moment of ["beforeprint", "afterprint"]) {
  addEventListener(moment, () => {
    printing = moment === "beforeprint";
    draw();
  });
}
PRINT.addEventListener("change", draw);
const resizes = new ResizeObserver(() => requestAnimationFrame(draw));
for (const plot of document.querySelectorAll(".plot")) resizes.observe(plot);

clock.utc = Boolean(report); // A file's times without a zone are taken as UTC, and so look as written.
drawNotes(report?.notes ?? []);
draw();
if (!report) poll();
