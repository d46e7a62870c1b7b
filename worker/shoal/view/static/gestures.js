// The wheel, a drag and a pinch on an element, as steps of zooming and moving.

const DRAG_PIXELS = 4;

/** Calls `zoom(factor, x, y)` and `move(across, down)`, in pixels of the element. */
function followGestures(element, { zoom, move }) {
  const pointers = new Map();
  let dragged = 0;
  const at = ({ clientX, clientY }) => {
    const { left, top } = element.getBoundingClientRect();
    return [clientX - left, clientY - top];
  };
  const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

  // Where the page scrolls, the wheel is left to that until the map cannot zoom out any further.
  element.addEventListener(
    "wheel",
    (event) => {
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      if (zoom(Math.exp(-pixels / 400), ...at(event))) event.preventDefault();
    },
    { passive: false },
  );
  element.addEventListener("pointerdown", (event) => {
    pointers.set(event.pointerId, at(event));
    dragged = 0;
  });
  addEventListener("pointermove", (event) => {
    const [before, now] = [pointers.get(event.pointerId), at(event)];
    if (!before) return;
    pointers.set(event.pointerId, now);
    dragged += distance(before, now);
    const other = [...pointers.values()].find((place) => place !== now);
    if (other) zoom(distance(now, other) / (distance(before, other) || 1), ...other);
    else if (dragged > DRAG_PIXELS) move(now[0] - before[0], now[1] - before[1]);
  });
  for (const end of ["pointerup", "pointercancel"]) {
    addEventListener(end, ({ pointerId }) => pointers.delete(pointerId));
  }
  element.addEventListener("click", (event) => dragged > DRAG_PIXELS && event.stopPropagation());
}
