// What stands around the picture: the source, its state, the totals and a report's notes.

function drawTotals(scene) {
  const totals = scene && [
    ["clusters", count(scene.cluster_count)],
    ["vectors", count(scene.vectors)],
    ["features", count(scene.dimensions ?? 0)],
    ["noise", percent(scene.noise_share)],
    ...(scene.timestamp === null ? [] : [["last record", when(scene.timestamp)]]),
  ];
  fill(byId("totals"), totals ? facts(totals) : []);
  byId("zone").hidden = !scene || scene.timestamp === null || !new Date().getTimezoneOffset();
  byId("zone").textContent = clock.utc ? "Show my time zone" : "Show UTC";
}

function drawSource(sources, { source, group }) {
  const names = source === null || sources.includes(source) ? sources : [...sources, source];
  const select = byId("source");
  fill(
    select,
    names.map((name) => html("option", { value: name }, sourceName(name))),
  );
  select.hidden = !sources.length;
  select.value = source;
  fill(
    byId("group"),
    group === null ? [] : ["group ", own(group)].map((part) => html("span", {}, part)),
  );
}

function drawTitle(title) {
  if (document.querySelector("h1").textContent !== title)
    fill(document.querySelector("h1"), [own(title)]);
  document.title = `${title} · shoal`;
}

function drawStatus(status) {
  const { kind, text, detail } = status ?? { kind: "", text: "", detail: "" };
  set(byId("status"), { class: kind, title: detail }).textContent = text;
}

/** Each notice is a kind and its parts. */
function drawNotices(notices) {
  fill(
    byId("notices"),
    notices.filter(Boolean).map(([kind, ...parts]) => html("p", { class: kind }, parts)),
  );
}

function drawNotes(notes) {
  byId("notes").hidden = !notes.length;
  const item = ({ text, items }) =>
    html(
      "li",
      {},
      own(text),
      items.length > 0 &&
        html(
          "ul",
          {},
          items.map((one) => html("li", {}, own(one))),
        ),
    );
  fill(byId("notes").querySelector("ul"), notes.map(item));
}
