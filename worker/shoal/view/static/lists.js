// The lists of groups, clusters and events.

/** The ids of the clusters with that id, or with every word in their label or examples. */
function search(scene, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return null;
  const clusters = [...scene.clusters, ...scene.gone];
  const matches = ({ label, examples, categories }) => {
    const texts = [label, examples.map(({ fields }) => fields.map(([, value]) => value))];
    const values = categories.map(([, shares]) => shares.map(([value]) => value));
    const text = [texts, values].flat(4).join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  };
  const named = clusters.filter(({ id }) => String(id) === query.trim());
  return new Set((named.length ? named : clusters.filter(matches)).map(({ id }) => id));
}

function drawList(scene, chosen, found) {
  const clusterRow = ({ id, share, label, novel }, isGone) => {
    const width = isGone ? 0 : (100 * share) / scene.clusters[0].share;
    const bar = html("i", { style: { width: `${width}%`, background: scene.colours[id] } });
    return row(
      `cluster ${id}`,
      { "data-cluster": id, "aria-pressed": id === chosen, class: isGone ? "row gone" : "row" },
      badge(scene, id),
      html("span", { class: "label", title: label }, novel && novelTag(), labelText(label)),
      html("b", {}, isGone ? "gone" : percent(share)),
      !isGone && html("span", { class: "meter" }, bar),
    );
  };
  const wanted = (clusters) => clusters.filter(({ id }) => !found || found.has(id));
  const rows = [
    ...wanted(scene.clusters).map((cluster) => clusterRow(cluster, false)),
    ...wanted(scene.gone).map((cluster) => clusterRow(cluster, true)),
  ];
  const none = found ? "No cluster matches." : "No cluster has formed yet.";
  fill(byId("clusters"), rows.length ? rows : [hint(none)]);
  const listed = scene.clusters.length;
  byId("list-note").textContent = [
    found && `${count(found.size)} found`,
    listed < scene.cluster_count && `the ${listed} heaviest of ${count(scene.cluster_count)}`,
  ]
    .filter(Boolean)
    .join(" in ");
}

const eventTime = ({ timestamp, place }) => (timestamp === null ? (place ?? "") : when(timestamp));

function drawEvents(scene) {
  const rows = scene.events.map((event) =>
    row(
      `event ${event.id} ${event.type} ${event.timestamp} ${event.place}`,
      { "data-cluster": event.id },
      badge(scene, event.id),
      html(
        "span",
        { class: "what" },
        html("span", { class: event.type }, event.novel && novelTag(), event.phrase),
        html("time", {}, eventTime(event)),
      ),
      event.label && html("small", { title: event.label }, labelText(event.label)),
    ),
  );
  const reset = scene.reset_at !== null && `The model started again at ${when(scene.reset_at)}.`;
  fill(byId("events"), [
    rows.length ? rows : hint("Births, merges, splits, expiries and returns show here."),
    reset && hint(reset, " Earlier events are left out."),
  ]);
  byId("events-note").textContent =
    rows.length < scene.event_count ? `the last ${rows.length} of ${count(scene.event_count)}` : "";
}

function drawGroups(groups, { source, group }) {
  byId("group-section").hidden = !groups;
  if (!groups) return;
  const repeats = (name) => groups.rows.filter((one) => one.group === name).length > 1;
  const rows = groups.rows.map((one) =>
    row(
      `group ${one.partition} ${one.group}`,
      {
        "data-group": one.group,
        "data-source": one.partition,
        "aria-pressed": one.group === group && (source ?? "0") === String(one.partition),
      },
      html(
        "span",
        { class: "name" },
        own(one.group),
        repeats(one.group) && ` (partition ${one.partition})`,
      ),
      html("b", {}, one.score ? `score ${one.score.toFixed(1)}` : ""),
      html(
        "small",
        {},
        one.reason
          ? own(one.reason)
          : `${counted(one.clusters, "cluster")}, ${counted(one.vectors, "vector")}`,
      ),
    ),
  );
  const none =
    report && report.groups.rows.length < groups.total
      ? "No group in this report matches."
      : "No group matches.";
  fill(byId("groups"), rows.length ? rows : [hint(none)]);
  const all = groups.found < groups.total ? `${count(groups.found)} found` : count(groups.total);
  byId("groups-note").textContent =
    rows.length < groups.found
      ? `the ${rows.length} strangest of ${all}`
      : `${all}, strangest first`;
}
