// Scales, numbers and times.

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

/** Times are in UTC or in the reader's zone. */
const clock = { utc: false };

/** Seconds east of UTC. */
const zoneShift = (seconds) => (clock.utc ? 0 : -60 * new Date(seconds * 1000).getTimezoneOffset());

function zoneName(seconds) {
  const minutes = Math.round(zoneShift(seconds) / 60);
  if (!minutes) return "UTC";
  const [hours, rest] = [Math.floor(Math.abs(minutes) / 60), Math.abs(minutes) % 60];
  return `UTC${minutes < 0 ? "−" : "+"}${hours}${rest ? `:${String(rest).padStart(2, "0")}` : ""}`;
}

/** Producers set the times, so they can lie beyond any calendar. */
function dayAndTime(seconds) {
  const moment = new Date((seconds + zoneShift(seconds)) * 1000);
  return Number.isNaN(moment.getTime()) ? [`${seconds}`, ""] : moment.toISOString().split(/[T.]/);
}

/** A live page leaves out today's date. A report is read on other days. */
function when(seconds) {
  const [day, time] = dayAndTime(seconds);
  const isToday = !report && day === dayAndTime(Date.now() / 1000)[0];
  return `${isToday ? "" : `${day} `}${time} ${zoneName(seconds)}`;
}

function timeTicks([low, high], most) {
  const rough = (high - low) / Math.max(most, 2);
  const step = TIME_STEPS.find((seconds) => seconds >= rough) ?? Math.ceil(rough / DAY) * DAY;
  return multiples(step, [low, high], zoneShift(low)).map((value) => {
    const [day, time] = dayAndTime(value);
    if (step >= DAY || time === "00:00:00") return [value, day];
    return [value, step < 60 ? time : time.slice(0, 5)];
  });
}

function duration(seconds) {
  const units = [
    [DAY, "days"],
    [3600, "hours"],
    [60, "minutes"],
    [1, "seconds"],
    [0.001, "ms"],
  ];
  const [size, unit] = units.find(([size]) => seconds >= 0.999 * size) ?? units.at(-1);
  const number = Math.round(seconds / size);
  return number === 1 && size >= 1 ? unit.slice(0, -1) : `${count(number)} ${unit}`;
}

const count = (value) => Math.round(value).toLocaleString("en");
const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
const percent = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const sourceName = (name) => (name === "merged" ? "All partitions, merged" : `Partition ${name}`);

/** Cuts between whole letters and emoji. */
function shortened(text, most) {
  if (text.length <= most) return text;
  const letters = Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment);
  return letters.length <= most ? text : `${letters.slice(0, most - 1).join("")}…`;
}
