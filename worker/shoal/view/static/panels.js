// The parts of the page that are text: totals, the list of clusters, the chosen one, and events.

function badge(scene, id) {
  return html("span", { class: "badge", style: { "--colour": scene.colours[id] } }, id);
}

function facts(pairs) {
  return pairs.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)));
}

function row(id, chosen, ...children) {
  return html(
    "button",
    { class: "row", "data-cluster": id, "aria-pressed": id === chosen },
    ...children,
  );
}

const hint = (text) => html("p", { class: "hint" }, text);

function drawTotals(scene) {
  const totals = [
    ["clusters", count(scene.cluster_count)],
    ["vectors", count(scene.vectors)],
    ["features", count(scene.dimensions ?? 0)],
    ["noise", percent(scene.noise_share)],
  ];
  if (scene.timestamp !== null) totals.push(["last record", when(scene.timestamp)]);
  fill(byId("totals"), facts(totals));
}

function drawList(scene, chosen) {
  const rows = scene.clusters.map(({ id, share, headline }) => {
    const style = {
      width: `${(100 * share) / scene.clusters[0].share}%`,
      background: scene.colours[id],
    };
    return row(
      id,
      chosen,
      badge(scene, id),
      html("span", { class: "meter" }, html("i", { style })),
      html("b", {}, percent(share)),
      html("small", { title: headline.join(", ") }, headline.join(", ")),
    );
  });
  fill(byId("clusters"), rows.length ? rows : [hint("No cluster has formed yet.")]);
  byId("list-note").textContent =
    rows.length < scene.cluster_count ? `the ${rows.length} heaviest` : "";
}

function eventTime({ timestamp, offset }) {
  if (timestamp !== null) return when(timestamp);
  return offset === null ? "" : `offset ${count(offset)}`;
}

function drawEvents(scene, chosen) {
  const rows = scene.events.map((event) =>
    row(
      event.id,
      chosen,
      badge(scene, event.id),
      html("span", { class: event.type }, event.phrase),
      html("time", {}, eventTime(event)),
    ),
  );
  fill(
    byId("events"),
    rows.length ? rows : [hint("Births, merges, splits, expiries and returns show here.")],
  );
}

function drawDetail(scene, chosen) {
  const cluster = scene.clusters.find(({ id }) => id === chosen);
  const event = scene.events.find(({ id }) => id === chosen);
  let parts = [hint("Choose a cluster to see what sets it apart.")];
  if (cluster) parts = [heading(scene, chosen), ...clusterDetail(scene, cluster)];
  else if (event) {
    const fate = hint(
      `It ${event.phrase} (${eventTime(event)}), with a share of ${percent(event.share)}.`,
    );
    parts = [heading(scene, chosen), fate, ...examples(event.examples)];
  }
  fill(byId("detail"), parts);
}

function heading(scene, id) {
  return html("h2", {}, "Cluster", badge(scene, id));
}

function clusterDetail(scene, cluster) {
  const seen = (time) => (scene.timestamp === null ? `row ${count(time)}` : when(time));
  const members = cluster.members.map(
    ({ partition, id }) => `partition ${partition}: cluster ${id}`,
  );
  const figures = facts([
    ["share", percent(cluster.share)],
    ["weight", cluster.weight],
    ["radius", cluster.radius],
    ["first seen", seen(cluster.first_seen)],
    ["last seen", seen(cluster.last_seen)],
  ]);
  const evidence = [traits(cluster.traits, scene.colours[cluster.id]), examples(cluster.examples)];
  return [
    html("dl", {}, figures),
    ...(scene.named ? evidence : evidence.reverse()).flat(),
    members.length && html("h3", {}, "Made of"),
    members.length &&
      html(
        "p",
        { class: "members" },
        members.map((text) => html("span", {}, text)),
      ),
  ];
}

function traits(list, colour) {
  if (!list.length) return [hint("Its centre was left out, to fit the snapshot into one record.")];
  const compared = list[0].others !== null;
  const strongest = Math.abs(list[0].contrast) || 1;
  const rows = list.map(({ name, value, others, contrast }) => {
    const width = (50 * Math.abs(contrast)) / strongest;
    const style = {
      width: `${width}%`,
      left: `${contrast < 0 ? 50 - width : 50}%`,
      background: colour,
    };
    return html(
      "tr",
      {},
      html("th", { title: name }, name),
      compared && html("td", { class: "contrast" }, html("i", { style })),
      html("td", {}, value),
      compared && html("td", { class: "others" }, others),
    );
  });
  const columns = ["", "lower · higher", "here", "others"].map((name) => html("td", {}, name));
  return [
    html("h3", {}, compared ? "What sets it apart" : "Centre"),
    html(
      "table",
      {},
      compared && html("thead", {}, html("tr", {}, columns)),
      html("tbody", {}, rows),
    ),
  ];
}

function examples(records) {
  const cards = records.map(({ partition, offset, key, fields }) =>
    html(
      "div",
      { class: "example" },
      html(
        "small",
        {},
        partition !== null && `partition ${partition} · `,
        `offset ${count(offset)}`,
        key !== null && ` · key ${key}`,
      ),
      fields.map(([name, value]) => html("span", {}, html("em", {}, name), " ", value)),
    ),
  );
  const bare = records.every(({ fields }) => !fields.length);
  const advice = bare && hint("Set input.keep to see a record's own fields here.");
  return cards.length ? [html("h3", {}, "Example records"), ...cards, advice] : [];
}
