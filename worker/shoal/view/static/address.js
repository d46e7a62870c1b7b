// The address holds the source, the group and the cluster, so a link opens the same thing.

/** Each is null where the address leaves it open. */
function readAddress() {
  const hash = location.hash.slice(1);
  const given = new URLSearchParams(/^(\d+|merged)$/.test(hash) ? `source=${hash}` : hash);
  const cluster = /^\d+$/.test(given.get("cluster")) ? Number(given.get("cluster")) : null;
  return { source: given.get("source"), group: given.get("group"), cluster };
}

function parameters(values) {
  return new URLSearchParams(Object.entries(values).filter(([, value]) => value !== null));
}

let writtenAddress = null;

/** Only a step to another model is one that the browser's Back button undoes. */
function writeAddress({ source, group, cluster }, isStep = false) {
  const hash = `#${parameters({ source, group, cluster })}`;
  // The browser changes the address before it tells the page, and a drawing must not undo that.
  if (hash === writtenAddress) return;
  writtenAddress = hash;
  if (hash !== (location.hash || "#"))
    history[isStep ? "pushState" : "replaceState"](null, "", hash);
}
