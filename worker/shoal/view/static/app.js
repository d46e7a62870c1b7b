// Holds the reader's choices, gets the state from the page itself or from the server, and draws.

const POLL_MILLISECONDS = 1000;

const embedded = JSON.parse(byId("state").textContent);
const clusterMap = new ClusterMap();
const choices = { source: location.hash.slice(1), cluster: null, recentOnly: !embedded };
let state = embedded;
let lastAnswer = null;

function draw() {
  const source = Object.hasOwn(state.scenes, choices.source)
    ? choices.source
    : Object.keys(state.scenes)[0];
  const scene = state.scenes[source];
  byId("waiting").hidden = Boolean(scene);
  document.querySelector("main").hidden = !scene;
  if (!scene) return;

  drawSources(source);
  choices.cluster ??= scene.clusters[0]?.id ?? null;
  for (const button of byId("range").children) {
    set(button, { "aria-pressed": (button.value === "recent") === choices.recentOnly });
  }
  drawTotals(scene);
  drawList(scene, choices.cluster);
  drawDetail(scene, choices.cluster);
  drawEvents(scene, choices.cluster);
  drawShares(scene, choices.cluster, choices.recentOnly);
  clusterMap.draw(scene, choices.cluster);
}

/** Ids belong to one source, so the chosen cluster and the trails go when the source changes. */
function drawSources(source) {
  const select = byId("source");
  const label = (name) => (name === "merged" ? "All partitions, merged" : `Partition ${name}`);
  fill(
    select,
    state.sources.map((name) => html("option", { value: name }, label(name))),
  );
  select.hidden = Boolean(embedded) && state.sources.length < 2;
  select.value = source;
  if (select.dataset.drawn !== source) {
    select.dataset.drawn = source;
    choices.cluster = null;
    clusterMap.clear();
  }
}

function showNotice(notice) {
  set(byId("status"), { class: notice ? "stalled" : "live" }).textContent = notice
    ? "not live"
    : "live";
  byId("notice").hidden = !notice;
  byId("notice").textContent = notice;
}

async function refresh() {
  const { source } = choices;
  let answer;
  try {
    const response = await fetch(`state?${new URLSearchParams({ source })}`, {
      signal: AbortSignal.timeout(10000),
    });
    if (!response.ok) throw new Error(response.statusText);
    answer = await response.text();
  } catch {
    showNotice("shoal does not answer. This is the last picture that it sent.");
    return;
  }
  if (source !== choices.source) return;
  if (answer !== lastAnswer) {
    lastAnswer = answer;
    state = JSON.parse(answer);
    draw();
  }
  showNotice(state.notice);
}

async function poll() {
  try {
    if (!document.hidden) await refresh();
  } finally {
    setTimeout(poll, POLL_MILLISECONDS);
  }
}

document.addEventListener("click", ({ target }) => {
  const cluster = target.closest("[data-cluster]")?.dataset.cluster;
  if (cluster !== undefined) choices.cluster = Number(cluster);
  else if (target.matches("#range button")) choices.recentOnly = target.value === "recent";
  else return;
  draw();
});
byId("source").addEventListener("change", ({ target }) => (location.hash = target.value));
addEventListener("hashchange", () => {
  choices.source = location.hash.slice(1);
  embedded ? draw() : refresh();
});
addEventListener("resize", () => state && draw());

embedded ? draw() : poll();
