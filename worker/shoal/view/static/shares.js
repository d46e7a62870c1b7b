// Shares over time: a band for each cluster, stacked in the order of their ids, with noise on top.

const RECENT_SAMPLES = 90;

function drawShares(scene, chosen, recentOnly) {
  const root = byId("shares");
  const hasHistory = scene.shares.at.length > 1;
  document.querySelector("main").classList.toggle("no-history", !hasHistory);
  if (!hasHistory) return;
  const { width, height } = root.getBoundingClientRect();
  const { timed, noise, clusters } = scene.shares;
  const start = recentOnly ? -RECENT_SAMPLES : 0;
  const at = scene.shares.at.slice(start);
  byId("range").hidden = noise.length <= RECENT_SAMPLES;
  byId("shares-note").textContent = timed ? "grey is noise" : "by vectors learned; grey is noise";

  const span = [at[0], at.at(-1)];
  const [left, right, bottom] = [38, width - 4, height - 22];
  const x = linear(span, [left, right]);
  const y = linear([0, 1], [bottom, 6]);
  const outline = (values) =>
    values.map((value, index) => [x(at[index]).toFixed(1), y(value).toFixed(1)]);
  const band = (lower, upper) => [...outline(upper), ...outline(lower).reverse()].join(" ");

  let floor = at.map(() => 0);
  const bands = Object.entries(clusters).map(([id, shares]) => {
    const lower = floor;
    floor = shares.slice(start).map((share, index) => lower[index] + share);
    const attributes = {
      points: band(lower, floor),
      fill: scene.colours[id],
      class: Number(id) === chosen ? "chosen" : "",
      "data-cluster": id,
    };
    return svg(
      "polygon",
      attributes,
      svg("title", {}, `Cluster ${id}, now ${percent(shares.at(-1))}`),
    );
  });
  const belowNoise = noise.slice(start).map((share) => 1 - share);
  const ticks = (timed ? timeTicks : numberTicks)(span, width / 110);

  root.classList.toggle("thin", bands.length > 30);
  fill(root, [
    svg(
      "polygon",
      {
        points: band(
          belowNoise,
          at.map(() => 1),
        ),
        class: "noise",
      },
      svg("title", {}, "Noise"),
    ),
    bands,
    [0, 0.5, 1].map((share) =>
      svg("text", { x: left - 6, y: y(share) + 4, class: "end" }, `${100 * share}%`),
    ),
    ticks
      .filter(([value]) => x(value) < width - 30)
      .map(([value, label]) => svg("text", { x: x(value), y: height - 5, class: "middle" }, label)),
  ]);
}
