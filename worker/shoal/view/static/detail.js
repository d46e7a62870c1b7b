// All that is known of one cluster.

function drawDetail(scene, chosen) {
  const cluster = [...scene.clusters, ...scene.gone].find(({ id }) => id === chosen);
  const absent =
    chosen === null
      ? "Choose a cluster to see what sets it apart."
      : `There is no cluster ${chosen} here. It may have gone earlier, or belong to another model.`;
  fill(byId("detail"), cluster ? clusterDetail(scene, cluster) : [hint(absent)]);
}

/** On paper nothing can be chosen, so every cluster is spelled out. */
function drawEveryDetail(scene, onPaper) {
  const clusters = onPaper ? [...scene.clusters, ...scene.gone] : [];
  fill(
    byId("every-detail"),
    clusters.map((one) => html("article", {}, clusterDetail(scene, one))),
  );
}

function clusterDetail(scene, cluster) {
  const { id, label, novel, seen, members } = cluster;
  const isGone = scene.gone.includes(cluster);
  const figures = [
    [isGone ? "last share" : "share", percent(cluster.share)],
    ["weight", cluster.weight],
    ["radius", cluster.radius],
  ];
  const parts = members.map((one) =>
    html("span", {}, `partition ${one.partition}: cluster ${one.id}`),
  );
  return [
    html("h2", {}, "Cluster", badge(scene, id), novel && novelTag()),
    label && html("p", { class: "label" }, labelText(label)),
    isGone && hint(fate(scene, id)),
    novel && hint("When it appeared, its records were unlike any that the model knew."),
    html("dl", {}, facts(figures)),
    seen &&
      scene.timestamp !== null &&
      hint(`First seen ${when(seen[0])}`, html("br"), `Last seen ${when(seen[1])}`),
    ownChart(scene, cluster),
    traits(scene, cluster),
    categories(cluster.categories),
    examples(cluster.examples),
    parts.length > 0 && [html("h3", {}, "Made of"), html("p", { class: "members" }, parts)],
  ];
}

function fate(scene, id) {
  const event = scene.events.find((one) => one.id === id);
  const isEnd = ["expired", "merged"].includes(event?.type);
  return `${isEnd ? `It ${event.phrase} (${eventTime(event)})` : "It has gone"}. This is how it last was.`;
}

function traits(scene, { id, traits: list, unshown }) {
  if (!list.length) return [];
  const compared = list[0].others !== null;
  const strongest = Math.abs(list[0].contrast) || 1;
  const rows = list.map(({ name, value, others, contrast }) => {
    const width = (50 * Math.abs(contrast)) / strongest;
    const left = `${contrast < 0 ? 50 - width : 50}%`;
    const style = { width: `${width}%`, left, background: scene.colours[id] };
    return html(
      "tr",
      {},
      html("th", {}, own(name)),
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
    unshown > 0 && hint(`Not shown: ${counted(unshown, "more feature")}.`),
  ];
}

function categories(fields) {
  const line = ([name, shares]) => {
    const rest = 1 - sum(shares.map(([, share]) => share));
    const values = shares.map(([value, share]) =>
      html("span", {}, own(value), ` ${percent(share)}`),
    );
    const others = rest > 0.005 && html("span", {}, `others ${percent(rest)}`);
    return html("p", { class: "members" }, html("em", {}, own(name)), values, others);
  };
  return fields.length ? [html("h3", {}, "Commonest values"), fields.map(line)] : [];
}
