// The time chart: a column for each period, with the clusters stacked by id and noise on top.

const RECENT_COLUMNS = 90;
const PAPER_CHART = { width: 700, height: 200 };

/** The outline of one band. `spans` holds a column, and the pixels of its bottom and top. */
function bandPath(chart, x, spans, cluster) {
  // A live column can span days of a backlog, so it is cut at the cluster's first and last record.
  const isCut = chart.values === "shares" && chart.axis === "time" && cluster?.seen;
  const [first, last] = isCut ? cluster.seen : [-Infinity, Infinity];
  const box = ([column, bottom, top]) => {
    const [start, end] = [chart.starts[column], chart.ends[column]];
    const left = x(clamp(first, start, end));
    const right = Math.max(x(clamp(last, start, end)), left + 1);
    const [a, b, c, d] = [left, bottom, right, top].map((pixel) => pixel.toFixed(1));
    return `M${a} ${b}H${c}V${d}H${a}Z`;
  };
  return spans.map(box).join("");
}

const entries = (values) => Object.entries(values).map(([column, value]) => [+column, value]);

function drawChart(scene, chosen, found, recentOnly, onPaper) {
  const { chart } = scene;
  const root = byId("chart");
  document.querySelector("main").classList.toggle("no-chart", !chart.starts.length);
  if (!chart.starts.length) return;
  const { width, height } = onPaper ? PAPER_CHART : root.getBoundingClientRect();
  const counts = chart.values === "records";
  const first =
    recentOnly && !counts && !onPaper ? Math.max(chart.starts.length - RECENT_COLUMNS, 0) : 0;
  const span = [chart.starts[first], chart.ends.at(-1)];
  byId("range").hidden = counts || chart.starts.length <= RECENT_COLUMNS;
  byId("chart-title").textContent = counts ? "When records occurred" : "Shares over time";
  byId("chart-note").textContent = chartNote(chart, span);

  const totals = [...chart.noise];
  for (const values of Object.values(chart.clusters)) {
    for (const [column, value] of entries(values)) totals[column] += value;
  }
  const most = counts ? Math.max(...totals) : 1;
  const x = linear(span, [44, width - 4]);
  const y = linear([0, most], [height - 22, 14]);
  const floor = totals.map(() => 0);
  const stack = (values, cluster) => {
    const shown = entries(values).filter(([column, value]) => column >= first && value);
    return bandPath(
      chart,
      x,
      shown.map(([c, value]) => [c, y(floor[c]), y((floor[c] += value))]),
      cluster,
    );
  };
  const known = new Map([...scene.gone, ...scene.clusters].map((one) => [one.id, one]));
  const bands = entries(chart.clusters).map(([id, values]) => {
    const kind = id === chosen ? "chosen" : found && !found.has(id) ? "dimmed" : "";
    return svg(
      "path",
      { d: stack(values, known.get(id)), fill: scene.colours[id], class: kind, "data-cluster": id },
      svg("title", {}, `Cluster ${id}\n${known.get(id)?.label ?? ""}`),
    );
  });
  const outliers = scene.outliers.filter(
    ({ timestamp }) => chart.axis === "time" && timestamp >= span[0] && timestamp <= span[1],
  );
  const levels = counts
    ? numberTicks([0, most], 3).filter(([n]) => n % 1 === 0)
    : [
        [0, "0%"],
        [0.5, "50%"],
        [1, "100%"],
      ];
  const ticks = (chart.axis === "time" ? timeTicks : numberTicks)(span, width / 100);

  set(root, { viewBox: `0 0 ${width} ${height}` });
  fill(root, [
    bands,
    svg("path", { d: stack(chart.noise), class: "noise" }, svg("title", {}, "Noise")),
    outliers.map(({ timestamp }) =>
      svg(
        "path",
        { d: `M${x(timestamp)} 11l-4 -8h8Z`, class: "outlier" },
        svg("title", {}, `Outlier at ${when(timestamp)}`),
      ),
    ),
    levels.map(([level, label]) => svg("text", { x: 38, y: y(level) + 4, class: "end" }, label)),
    ticks.map(([value, label]) => [
      svg("line", { x1: x(value), x2: x(value), y1: height - 22, y2: height - 18 }),
      x(value) < width - 32 && svg("text", { x: x(value), y: height - 5, class: "middle" }, label),
    ]),
  ]);
}

function chartNote(chart, [start, end]) {
  const length = chart.ends[0] - chart.starts[0];
  const zones = [...new Set([zoneName(start), zoneName(end)])].join(", then ");
  const axis = {
    time: `times in ${zones}`,
    rows: "in the file's order",
    vectors: "by vectors learned",
  };
  const period = chart.axis === "time" ? duration(length) : counted(length, "row");
  return [
    chart.values === "records"
      ? `records per ${period}`
      : "recent weight, drawn while records come",
    axis[chart.axis],
    "grey is noise",
    chart.outside && `not drawn: ${counted(chart.outside, "record")} with no time or a far-off one`,
  ]
    .filter(Boolean)
    .join("; ");
}

/** One cluster alone and on its own scale, where even a few records show. */
function ownChart(scene, cluster) {
  const { id } = cluster;
  const { chart } = scene;
  const values = entries(chart.clusters[id] ?? {});
  if (!values.length) return [];
  const span = [chart.starts[0], chart.ends.at(-1)];
  const y = linear([0, Math.max(...values.map(([, value]) => value)) || 1], [28, 0]);
  const d = bandPath(
    chart,
    linear(span, [0, 300]),
    values.map(([c, value]) => [c, 30, y(value)]),
    cluster,
  );
  const attributes = { class: "own-chart", viewBox: "0 0 301 30", preserveAspectRatio: "none" };
  const end = (at) => html("small", {}, chart.axis === "time" ? when(at) : count(at));
  return [
    html("h3", {}, "When"),
    svg("svg", attributes, svg("path", { d, fill: scene.colours[id] })),
    html("div", { class: "ends" }, span.map(end)),
  ];
}
