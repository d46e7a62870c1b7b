// Example records and outliers.

function pairs(list) {
  return list.map(([name, value]) =>
    html("span", { class: "pair" }, html("em", {}, own(name)), " ", own(value)),
  );
}

function recordCard({ place, key, timestamp, fields, readings, score, reasons }) {
  return html(
    "div",
    { class: "record" },
    html(
      "small",
      {},
      score !== null && html("b", {}, `score ${score < 100 ? score.toFixed(1) : count(score)} `),
      timestamp !== null && `${when(timestamp)} · `,
      html("span", {}, place),
      key !== null && [" · key ", own(key)],
    ),
    reasons.map(([name, value, usual]) =>
      html(
        "span",
        { class: "reason" },
        own(name),
        " is ",
        html("b", {}, own(value)),
        ", expected ",
        own(usual),
      ),
    ),
    pairs(fields),
    pairs(readings),
  );
}

function examples(records) {
  const bare = records.every(({ fields, readings }) => !fields.length && !readings.length);
  const advice =
    bare &&
    hint(
      choice.group === null
        ? "Set input.text or input.keep to see a record's own fields here."
        : "In a large fleet, an example is known only by its offset.",
    );
  return records.length ? [html("h3", {}, "Example records"), records.map(recordCard), advice] : [];
}

function drawOutliers({ outliers, outlier_count: total }) {
  const none = total === null ? "No recent record is an outlier." : "No record is an outlier.";
  fill(byId("outliers"), outliers.length ? outliers.map(recordCard) : [hint(none)]);
  const listed =
    total > outliers.length ? `the ${outliers.length} strangest of ${count(total)}` : total;
  byId("outliers-note").textContent = outliers.length
    ? (listed ?? report)
      ? "the strangest, as they came"
      : "the strangest recent records"
    : "";
}
