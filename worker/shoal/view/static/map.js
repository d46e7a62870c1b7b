// The map: a dot for each micro-cluster, with an area by its weight, and each cluster's id.

const TRAIL_LENGTH = 40;
const FEW = 24;
const MOST_ZOOM = 1000;
const WHOLE = { zoom: 1, x: 0.5, y: 0.5 }; // The middle of the view, in shares of the whole map.
const PAPER = { width: 700, height: 560 };

class ClusterMap {
  #root = byId("map");
  #trails = new Map();
  #ranges = [null, null];
  #view = WHOLE;
  #frame = null;
  #last = null;

  constructor() {
    followGestures(this.#root, {
      zoom: (...step) => this.#zoom(...step),
      move: (...step) => this.#move(...step),
    });
    byId("zoom").addEventListener("click", ({ target }) => {
      if (!target.value) return;
      const { left, right, top, bottom } = this.#frame;
      const chosen = this.#root.querySelector(".ids .chosen")?.dataset;
      const middle = [(left + right) / 2, (top + bottom) / 2];
      this.#zoom(Number(target.value), ...(chosen ? [+chosen.x, +chosen.y] : middle));
    });
  }

  clear() {
    this.#trails.clear();
    this.#ranges = [null, null];
    this.#view = WHOLE;
  }

  /** `found` holds the ids that match the search, or is null. */
  draw(scene, chosen, found, onPaper) {
    this.#last = [scene, chosen, found, onPaper];
    const { width, height } = onPaper ? PAPER : this.#root.getBoundingClientRect();
    const view = onPaper ? WHOLE : this.#view;
    const [across, up] = scene.axes;
    const frame = { left: up ? 52 : 0, right: width, top: 0, bottom: height - (across ? 20 : 0) };
    this.#frame = frame;
    set(this.#root, { viewBox: `0 0 ${width} ${height}`, class: view.zoom > 1 ? "zoomed" : "" });
    byId("across").textContent = across ?? "";
    byId("up").textContent = up ?? "";

    const placed = scene.clusters.filter(({ points }) => points.length);
    const [x, y] = this.#scales(scene, placed, view);
    const isInside = (a, b) => a >= frame.left && a <= frame.right && b >= 0 && b <= frame.bottom;
    const kind = ({ id, novel }) =>
      [id === chosen && "chosen", novel && "novel", found && !found.has(id) && "dimmed"]
        .filter(Boolean)
        .join(" ");
    const attributes = (cluster) => ({
      "data-cluster": cluster.id,
      class: kind(cluster),
      style: { "--colour": scene.colours[cluster.id] },
    });
    // The dots together cover about a twentieth of the map, however many there are.
    const unit = Math.sqrt((width * height * Math.min(view.zoom, 4)) / 60);
    const shapes = placed.map((cluster) => ({
      cluster,
      dots: cluster.points
        .map(([a, b, part]) => [x(a), y(b), clamp(unit * Math.sqrt(part * cluster.share), 2, 11)])
        .filter(([a, b]) => isInside(a, b)),
    }));
    const rank = ({ cluster: { id } }) => (id === chosen ? 0 : found?.has(id) ? 1 : 2);
    const visible = shapes.filter(({ dots }) => dots.length);
    const marks = visible
      .map((shape) => ({ ...shape, ...anchor(shape.dots, visible.length <= FEW) }))
      .sort((a, b) => rank(a) - rank(b));
    const wanted = marks.filter(({ cluster }) => !found || found.has(cluster.id));
    // Among many ids, nobody could tell which one a label belongs to.
    placeIds(marks, wanted.length <= FEW ? wanted : [], frame);

    // What is drawn last lies on top: the light clusters, then those found, then the chosen one.
    const layered = marks.toSorted((a, b) => rank(b) - rank(a));
    const layer = (name, parts) => fill(this.#root.querySelector(name), parts);
    layer(".axes", placed.length ? axes(scene, x, y, frame) : []);
    // A projection also shifts when clusters come and go, which a trail would pass off as drift.
    layer(".trails", this.#drawTrails(scene, across && view.zoom === 1 ? placed : [], x, y));
    layer(
      ".dots",
      layered.map(({ cluster, dots }) => svg("g", attributes(cluster), dotsOf(cluster, dots))),
    );
    layer(".leads", wanted.filter(({ box }) => box).map(lead));
    layer(
      ".ids",
      layered.filter(({ box }) => box).map((mark) => idOf(mark, attributes(mark.cluster))),
    );
    byId("map-note").textContent = mapNote(scene, placed, marks);
  }

  /** Returns whether anything changed. The place under the pointer stays where it is. */
  #zoom(factor, atX, atY) {
    const { left, right, top, bottom } = this.#frame;
    const { zoom, x, y } = this.#view;
    const next = clamp(zoom * factor, 1, MOST_ZOOM);
    const shift = 1 / zoom - 1 / next;
    const [across, down] = [
      (atX - left) / (right - left) - 0.5,
      (atY - top) / (bottom - top) - 0.5,
    ];
    this.#look(next, x + across * shift, y + down * shift);
    return next !== zoom;
  }

  #move(across, down) {
    const { left, right, top, bottom } = this.#frame;
    const { zoom, x, y } = this.#view;
    this.#look(zoom, x - across / (right - left) / zoom, y - down / (bottom - top) / zoom);
  }

  #look(zoom, x, y) {
    const inside = (middle) => clamp(middle, 0.5 / zoom, 1 - 0.5 / zoom);
    this.#view = { zoom, x: inside(x), y: inside(y) };
    this.draw(...this.#last);
  }

  /** Both directions have one scale, so that a ring is round, unless their units differ.
   * An embedding's layout has no shape to keep, so it fills the map. */
  #scales(scene, placed, view) {
    const points = placed.flatMap((cluster) => cluster.points);
    this.#ranges = this.#ranges.map((range, axis) =>
      steadyRange(
        range,
        points.map((point) => point[axis]),
      ),
    );
    const { left, right, top, bottom } = this.#frame;
    const sizes = [right - left, bottom - top];
    const spans = this.#ranges.map(([low, high]) => high - low);
    const zooms = sizes.map((size, axis) => (size - 50) / spans[axis]);
    const hasLikeSpans = scene.axes.length === 2 && Math.max(...spans) < 2 * Math.min(...spans);
    const isAlike = scene.axes.length ? hasLikeSpans : !scene.embedding;
    return [
      [left, view.x, 1],
      [top, view.y, -1],
    ].map(([start, middle, direction], axis) => {
      const slope = direction * view.zoom * (isAlike ? Math.min(...zooms) : zooms[axis]);
      const origin = start + sizes[axis] * (0.5 + view.zoom * (0.5 - middle));
      const center = sum(this.#ranges[axis]) / 2;
      const scale = (value) => origin + slope * (value - center);
      const ends = [start, start + sizes[axis]].map((pixel) => center + (pixel - origin) / slope);
      return Object.assign(scale, { range: ends.sort((a, b) => a - b) });
    });
  }

  #drawTrails(scene, placed, x, y) {
    for (const { id, points } of placed) {
      const weight = sum(points.map(([, , part]) => part));
      const place = [0, 1].map((axis) => sum(points.map((p) => p[axis] * p[2])) / weight);
      const trail = this.#trails.get(id) ?? [];
      if (String(trail.at(-1)) !== String(place)) {
        this.#trails.set(id, [...trail, place].slice(-TRAIL_LENGTH));
      }
    }
    for (const id of this.#trails.keys()) {
      if (!scene.clusters.some((cluster) => cluster.id === id)) this.#trails.delete(id);
    }
    return placed.map(({ id }) =>
      svg("polyline", {
        points: this.#trails
          .get(id)
          .map(([a, b]) => [x(a), y(b)])
          .join(" "),
        stroke: scene.colours[id],
      }),
    );
  }
}

/** Where an id goes: on the most central dot, which for a ring is on the ring. */
function anchor(dots, hasRoom) {
  const weight = sum(dots.map(([, , r]) => r * r));
  const [a, b] = [0, 1].map((axis) => sum(dots.map((dot) => dot[axis] * dot[2] ** 2)) / weight);
  const away = (dot) => Math.hypot(dot[0] - a, dot[1] - b);
  const [x, y] = dots.reduce((best, dot) => (away(dot) < away(best) ? dot : best));
  const top = Math.min(...dots.map(([, at, r]) => at - r));
  const wouldHide = Math.max(...dots.map(([, at, r]) => at + r)) - top < 7 * ID_HEIGHT;
  return { x, y: hasRoom && wouldHide ? top - ID_HEIGHT / 2 - 2 : y };
}

const tooltip = ({ id, share, label }) =>
  svg("title", {}, `Cluster ${id}, ${percent(share)}\n${label}`);

function dotsOf(cluster, dots) {
  const circle = (dot) => {
    const [cx, cy, r] = dot.map((value) => value.toFixed(1));
    return svg("circle", { cx, cy, r });
  };
  return [tooltip(cluster), dots.map(circle)];
}

/** A line from an id that had to move to its cluster. */
function lead({ x, y, box }) {
  return (
    Math.hypot(box.x - x, box.y - y) > 12 && svg("line", { x1: x, y1: y, x2: box.x, y2: box.y })
  );
}

function idOf({ cluster, box, caption }, attributes) {
  const { x, y, width } = box;
  return svg(
    "g",
    { ...attributes, "data-x": x, "data-y": y },
    tooltip(cluster),
    svg("rect", { x: x - width / 2, y: y - ID_HEIGHT / 2, width, height: ID_HEIGHT, rx: 5 }),
    svg("text", { x, y }, cluster.id),
    caption && svg("text", { x: caption.x, y: caption.y, class: "caption" }, caption.text),
  );
}

function axes(scene, x, y, { left, right, bottom }) {
  const [across, up] = scene.axes;
  const columns = numberTicks(x.range, (right - left) / 90).filter(
    ([value]) => x(value) < right - 20,
  );
  return [
    (across ? columns : []).map(([value, label]) => [
      svg("line", { x1: x(value), x2: x(value), y1: 0, y2: bottom }),
      svg("text", { x: x(value), y: bottom + 14, class: "middle" }, label),
    ]),
    (up ? numberTicks(y.range, bottom / 60) : []).map(([value, label]) => [
      svg("line", { x1: 0, x2: right, y1: y(value), y2: y(value) }),
      y(value) > 14 && svg("text", { x: 0, y: y(value) - 3 }, label),
    ]),
  ];
}

function mapNote(scene, placed, marks) {
  const unnamed = marks.filter(({ box }) => !box).length;
  const unplaced = scene.cluster_count - placed.length;
  const features = counted(scene.dimensions ?? 0, "feature");
  return [
    !scene.axes.length && `${features} on a plane: near is ${scene.embedding ? "often " : ""}alike`,
    "a dot stands for similar records",
    marks.length < placed.length &&
      `${counted(placed.length - marks.length, "cluster")} out of view`,
    unnamed && `zoom in for ${counted(unnamed, "more id")}`,
    unplaced && `${counted(unplaced, "light cluster")} not drawn`,
  ]
    .filter(Boolean)
    .join("; ");
}

/** Keeps a range for as long as the values stay inside it and fill over half of it. */
function steadyRange(range, values) {
  if (!values.length) return range ?? [-1, 1];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  if (range && range[0] <= low && high <= range[1] && high - low > 0.55 * (range[1] - range[0])) {
    return range;
  }
  const room = 0.03 * (high - low) || 0.1 * Math.abs(low) || 1e-9;
  return [low - room, high + room];
}
