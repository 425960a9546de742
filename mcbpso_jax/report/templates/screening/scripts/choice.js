// What the reader has picked. It is kept in the address, so that it survives a reload and can be bookmarked.

/** The choice in the address, or null if that names a section or nothing. What this study lacks is dropped. */
function readChoice() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (!given.has("form")) return null;
  const known = id => (Object.hasOwn(study.forms, id) ? id : null);
  const form = known(given.get("form")) ?? study.recommended;
  const beside = known(given.get("beside"));
  const sensitivity = Number(given.get("sensitivity"));
  return {
    form,
    beside: beside === form ? null : beside,
    sensitivity: sensitivities.includes(sensitivity) ? sensitivity : null,
  };
}

function writeChoice(choice) {
  const given = Object.entries(choice).filter(([, value]) => value !== null);
  history.replaceState(null, "", `#${new URLSearchParams(given)}`);
}
