// A pane is one part of the page for one form. Each holder shows that part of the forms that are picked.
const panes = new Map(
  [...document.querySelectorAll(".pane")].map(pane => [`${pane.dataset.form} ${pane.dataset.part}`, pane]),
);
document.getElementById("others").remove();

function paneOf(id, part) {
  return panes.get(`${id} ${part}`);
}

function showPanes(ids) {
  document.body.classList.toggle("comparing", ids.length > 1);
  for (const holder of document.querySelectorAll(".panes")) {
    const wanted = ids.map(id => paneOf(id, holder.dataset.holds));
    const same = wanted.length === holder.children.length && wanted.every((pane, i) => pane === holder.children[i]);
    if (!same) holder.replaceChildren(...wanted);
  }
}

/** Make a change without moving what the reader is looking at, though the page above it grows or shrinks. */
function keepingPlace(change) {
  const top = document.getElementById("controls").getBoundingClientRect().bottom;
  const steady = [...document.querySelectorAll("section > h2, #front, .panes")];
  const inView = element => element.getBoundingClientRect().bottom > top + innerHeight / 4;
  const anchor = document.activeElement.closest("#front") ?? steady.find(inView);
  const before = anchor?.getBoundingClientRect().top;
  change();
  if (anchor && scrollY > 0) scrollBy(0, anchor.getBoundingClientRect().top - before);
}
