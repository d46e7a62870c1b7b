// Making elements. Text enters the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);

/** Sets attributes. `style` goes through the CSS object model, which the page's policy allows. */
function set(node, { style = {}, ...attributes }) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  return node;
}

function build(node, attributes, children) {
  set(node, attributes).append(...children.flat(3).filter((child) => child || child === 0));
  return node;
}

function html(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replaces what changed and no more, so that focus, selected text and a click under way last. */
function fill(parent, children) {
  const wanted = children.flat(3).filter(Boolean);
  wanted.forEach((child, index) => {
    const present = parent.childNodes[index];
    if (!present) parent.append(child);
    else if (!present.isEqualNode(child)) patch(present, child);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function patch(present, wanted) {
  const shape = (node) => `${node.nodeName} ${node.getAttributeNames?.()}`;
  if (wanted.nodeType === Node.TEXT_NODE || shape(present) !== shape(wanted)) {
    present.replaceWith(wanted);
    return;
  }
  for (const { name, value } of wanted.attributes) {
    if (name === "style") present.style.cssText = value;
    else present.setAttribute(name, value);
  }
  fill(present, [...wanted.childNodes]);
}

/** Users' text, which keeps its own direction and does not reorder what stands beside it. */
const own = (text) => html("bdi", {}, text);

/** In a label that runs from right to left, a minus sign must stay in front of its number. */
function labelText(label) {
  const parts = label.split(/(?<=[↑↓=] )(-[\d.,e+-]*\d)/);
  return own(parts.map((part, at) => (at % 2 ? html("span", { dir: "ltr" }, part) : part)));
}

const hint = (...parts) => html("p", { class: "hint" }, ...parts);
const novelTag = () => html("span", { class: "tag" }, "novel");

function badge(scene, id) {
  return html("span", { class: "badge", style: { "--colour": scene.colours[id] } }, id);
}

function facts(pairs) {
  return pairs.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)));
}

/** A row that chooses something. Its key finds it again when its list has another order. */
function row(key, attributes, ...children) {
  return html("button", { class: "row", "data-key": key, ...attributes }, ...children);
}

/** Runs `redraw`, and leaves the keyboard on the row with the same key. */
function keepingFocus(redraw) {
  const before = document.activeElement;
  const [key, byKeyboard] = [before?.dataset?.key, before?.matches(":focus-visible")];
  redraw();
  if (key === undefined || document.activeElement.dataset.key === key) return;
  const after = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (after) after.focus({ preventScroll: !byKeyboard });
  else document.activeElement.blur();
}
