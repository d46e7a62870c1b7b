// The map: a bubble for each cluster, with an area by its weight.

const TRAIL_LENGTH = 40;
const MOST_CAPTIONS = 16;
const MOST_OUTSIDE_LABELS = 40;

class ClusterMap {
  #root = byId("map");
  #bubbles = new Map();
  #trails = new Map();
  #ranges = [null, null];

  clear() {
    this.#trails.clear();
    this.#ranges = [null, null];
  }

  draw(scene, chosen) {
    const placed = scene.clusters.filter((cluster) => cluster.place);
    const { width, height } = this.#root.getBoundingClientRect();
    const heaviest = Math.max(...placed.map((cluster) => cluster.share));
    // The bubbles together cover about a tenth of the map, however many there are.
    const unit = Math.min(Math.sqrt((width * height) / 30), height / 8 / Math.sqrt(heaviest));
    const radius = (cluster) => Math.max(4, unit * Math.sqrt(cluster.share));
    const [x, y] = this.#scales(scene, placed, width, height, unit * Math.sqrt(heaviest) + 18);

    fill(
      this.#root.querySelector(".axes"),
      placed.length ? this.#axes(scene, x, y, width, height) : [],
    );
    // A projection also shifts when clusters come and go, which a trail would pass off as drift.
    this.#drawTrails(scene, scene.axes.length ? placed : [], x, y);
    this.#drawBubbles(scene, placed, chosen, width, (c) => [
      x(c.place[0]),
      y(c.place[1]),
      radius(c),
    ]);
    byId("map-note").textContent = scene.axes.length
      ? "area shows weight"
      : `${count(scene.dimensions ?? 0)} features on a plane: near is alike, area shows weight`;
  }

  /** A projection has one scale for both directions, so that distances can be compared. */
  #scales(scene, placed, width, height, margin) {
    this.#ranges = this.#ranges.map((range, axis) =>
      steadyRange(
        range,
        placed.map((cluster) => cluster.place[axis]),
      ),
    );
    const [across, up] = this.#ranges;
    if (scene.axes.length) {
      return [
        linear(across, [margin + 48, width - margin]),
        linear(up, [height - margin - 30, margin]),
      ];
    }
    const zoom = Math.min(
      (width - 2 * margin) / (across[1] - across[0]),
      (height - 2 * margin) / (up[1] - up[0]),
    );
    return [
      (value) => width / 2 + zoom * (value - (across[0] + across[1]) / 2),
      (value) => height / 2 - zoom * (value - (up[0] + up[1]) / 2),
    ];
  }

  #axes(scene, x, y, width, height) {
    const [across, up] = scene.axes;
    const parts = [];
    if (across !== undefined) {
      for (const [value, label] of numberTicks(this.#ranges[0], width / 120)) {
        parts.push(svg("line", { x1: x(value), x2: x(value), y1: 0, y2: height - 38 }));
        parts.push(svg("text", { x: x(value), y: height - 24, class: "middle" }, label));
      }
      parts.push(svg("text", { x: width / 2, y: height - 6, class: "middle name" }, across));
    }
    if (up !== undefined) {
      for (const [value, label] of numberTicks(this.#ranges[1], height / 70)) {
        parts.push(svg("line", { x1: 24, x2: width, y1: y(value), y2: y(value) }));
        parts.push(svg("text", { x: 24, y: y(value) - 4 }, label));
      }
      const transform = `translate(12 ${height / 2}) rotate(-90)`;
      parts.push(svg("text", { transform, class: "middle name" }, up));
    }
    return parts;
  }

  #drawTrails(scene, placed, x, y) {
    const extend = ({ id, place }) => {
      const trail = this.#trails.get(id) ?? [];
      return String(trail.at(-1)) === String(place)
        ? trail
        : [...trail, place].slice(-TRAIL_LENGTH);
    };
    this.#trails = new Map(placed.map((cluster) => [cluster.id, extend(cluster)]));
    const lines = [...this.#trails].map(([id, trail]) =>
      svg("polyline", {
        points: trail.map(([a, b]) => [x(a), y(b)]).join(" "),
        stroke: scene.colours[id],
      }),
    );
    fill(this.#root.querySelector(".trails"), lines);
  }

  /** Bubbles last from one drawing to the next, so that the style sheet can glide them. */
  #drawBubbles(scene, placed, chosen, width, locate) {
    const layer = this.#root.querySelector(".bubbles");
    const bubbles = new Map();
    const discs = placed.map(locate);
    const captions = [];
    for (const cluster of placed) {
      const { id, share, headline } = cluster;
      const bubble = this.#bubbles.get(id) ?? layer.appendChild(newBubble(id));
      const [x, y, r] = locate(cluster);
      set(bubble, {
        class: id === chosen ? "chosen" : "",
        style: {
          transform: `translate(${Math.round(x)}px, ${Math.round(y)}px)`,
          "--colour": scene.colours[id],
        },
      });
      const [title, circle, label, caption] = bubble.children;
      const fits = r >= 3 + 3.5 * String(id).length;
      title.textContent = `Cluster ${id}, ${percent(share)}\n${headline.join("\n")}`;
      set(circle, { r });
      set(label, {
        y: fits ? 0 : -r - 9,
        class: fits || placed.length <= MOST_OUTSIDE_LABELS ? "" : "crowded",
      });
      const box = { x, y: y + r + 13, halfWidth: 3.2 * (headline[0]?.length ?? 0) };
      const captioned = !scene.axes.length && isClear(box, discs, captions, width);
      set(caption, { y: r + 13, class: "caption" }).textContent = captioned ? headline[0] : "";
      if (captioned) captions.push(box);
      bubbles.set(id, bubble);
    }
    for (const [id, bubble] of this.#bubbles) if (!bubbles.has(id)) bubble.remove();
    // Light bubbles lie on top, where they can be clicked.
    [...bubbles.values()].forEach((bubble, index) => {
      if (layer.children[index] !== bubble) layer.insertBefore(bubble, layer.children[index]);
    });
    this.#bubbles = bubbles;
  }
}

function newBubble(id) {
  return svg(
    "g",
    { "data-cluster": id },
    svg("title"),
    svg("circle"),
    svg("text", {}, id),
    svg("text"),
  );
}

/** Whether a caption has room, among few clusters, without touching a bubble or another caption. */
function isClear({ x, y, halfWidth }, discs, captions, width) {
  if (discs.length > MOST_CAPTIONS || x < halfWidth || x + halfWidth > width) return false;
  const touchesDisc = ([a, b, r]) =>
    Math.hypot(Math.max(Math.abs(a - x) - halfWidth, 0), Math.max(Math.abs(b - y) - 7, 0)) < r;
  const touchesCaption = (other) =>
    Math.abs(other.y - y) < 14 && Math.abs(other.x - x) < halfWidth + other.halfWidth;
  return !discs.some(touchesDisc) && !captions.some(touchesCaption);
}

/** Keeps a range for as long as the values stay inside it and fill over half of it. */
function steadyRange(range, values) {
  if (!values.length) return range ?? [-1, 1];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  if (range && range[0] <= low && high <= range[1] && high - low > 0.55 * (range[1] - range[0])) {
    return range;
  }
  const room = 0.06 * (high - low) || 0.1 * Math.abs(low) || 1e-9;
  return [low - room, high + room];
}
