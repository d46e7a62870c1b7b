// Elements, scales and formats. Text enters the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);

/** Sets attributes. `style` goes through the CSS object model, which the page's policy allows. */
function set(node, { style = {}, ...attributes }) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  return node;
}

function build(node, attributes, children) {
  set(node, attributes).append(...children.flat().filter((child) => child || child === 0));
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
  const wanted = children.flat().filter(Boolean);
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

function linear([low, high], [from, to]) {
  return (value) => from + ((value - low) / (high - low)) * (to - from);
}

function multiples(step, [low, high], shift = 0) {
  const first = Math.ceil((low + shift) / step);
  const length = Math.min(Math.floor((high + shift) / step) - first + 1, 50);
  return Array.from({ length }, (_, index) => (first + index) * step - shift);
}

/** At most about `most` round values in a range, each with its label. */
function numberTicks([low, high], most) {
  const rough = (high - low) / Math.max(most, 2);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const notation = step < 1e-6 || step >= 1e12 ? "scientific" : "standard";
  return multiples(step, [low, high]).map((value) => [
    value,
    (value + 0).toLocaleString("en", { notation, maximumSignificantDigits: 14 }),
  ]);
}

const DAY = 86400;
const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 10800, 21600, 43200];

function timeTicks([low, high], most) {
  const rough = (high - low) / Math.max(most, 2);
  const step = TIME_STEPS.find((seconds) => seconds >= rough) ?? Math.ceil(rough / DAY) * DAY;
  const zone = -60 * new Date(low * 1000).getTimezoneOffset();
  return multiples(step, [low, high], zone).map((value) => {
    const [day, time] = dayAndTime(value);
    if (step >= DAY || (value + zone) % DAY === 0) return [value, day];
    return [value, step < 60 ? time : time.slice(0, 5)];
  });
}

/** In the reader's time zone. Swedish writes dates as ISO 8601 does. */
const dayAndTime = (seconds) => new Date(seconds * 1000).toLocaleString("sv").split(" ");

function when(seconds) {
  const [day, time] = dayAndTime(seconds);
  return day === dayAndTime(Date.now() / 1000)[0] ? time : `${day} ${time}`;
}

const count = (value) => Math.round(value).toLocaleString("en");
const percent = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);
