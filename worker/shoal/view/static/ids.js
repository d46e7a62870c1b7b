// Finds room on the map for every cluster's id, and for as many labels as fit.

const ID_HEIGHT = 14;
const CAPTION_LETTERS = 34;

/** Steps away from the wanted place, the shortest first. */
const STEPS = Array.from({ length: 61 * 61 }, (_, n) => [
  7 * ((n % 61) - 30),
  7 * (Math.floor(n / 61) - 30),
]).sort((a, b) => Math.hypot(...a) - Math.hypot(...b));

const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, weight) {
  ruler.font = `${weight} 11px ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(text).width;
}

/** Boxes that never overlap, inside a frame. Each has a middle `x` and `y`, and a `width`. */
class Boxes {
  #frame;
  #lines = new Map();

  constructor(frame) {
    this.#frame = frame;
  }

  /** Returns the box if there was room for it. */
  take(x, y, width) {
    const { left, right, top, bottom } = this.#frame;
    const [half, line] = [width / 2, Math.floor(y / ID_HEIGHT)];
    if (x - half < left || x + half > right) return null;
    if (y - ID_HEIGHT / 2 < top || y + ID_HEIGHT / 2 > bottom) return null;
    const touches = (box) =>
      Math.abs(box.y - y) < ID_HEIGHT && Math.abs(box.x - x) < half + box.width / 2;
    for (let near = line - 1; near <= line + 1; near++) {
      if (this.#lines.get(near)?.some(touches)) return null;
    }
    const box = { x, y, width };
    this.#lines.set(line, [...(this.#lines.get(line) ?? []), box]);
    return box;
  }

  takeNear(x, y, width) {
    for (const [across, down] of STEPS) {
      const box = this.take(x + across, y + down, width);
      if (box) return box;
    }
    return null;
  }
}

/** Gives each mark, which has a cluster and an `x` and `y`, a `box`, and some a `caption`. */
function placeIds(marks, captioned, frame) {
  const boxes = new Boxes(frame);
  const digit = textWidth("0", 700);
  const placeId = (mark) => {
    mark.box ??= boxes.takeNear(mark.x, mark.y, digit * String(mark.cluster.id).length + 6);
  };
  [...marks.slice(0, 1), ...captioned].forEach(placeId);
  for (const mark of captioned.filter(({ box, cluster }) => box && cluster.label)) {
    const text = shortened(mark.cluster.label, CAPTION_LETTERS);
    const width = textWidth(text, 400) + 8;
    const x = clamp(mark.box.x, frame.left + width / 2 + 1, frame.right - width / 2 - 1);
    const beside = (step) => boxes.take(x, mark.box.y + step * (ID_HEIGHT + 1), width);
    const box = beside(-1) ?? beside(1);
    mark.caption = box && { ...box, text };
  }
  marks.forEach(placeId);
}
