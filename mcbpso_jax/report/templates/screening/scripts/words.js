// Puts the words of a cut-off into one form's part of the page.

// Words that stay the same are left alone, so that a screen reader announces only what changed.
function write(element, words) {
  if (element.textContent !== words) element.textContent = words;
}

function showWords(part, form) {
  for (const element of part.querySelectorAll("[data-words]")) {
    write(element, form.entry(element.dataset.words));
  }
  for (const element of part.querySelectorAll("[data-ends]")) {
    const [low, high] = element.dataset.ends.split(" ").map(form.entry);
    write(element, low === study.unmeasured ? "" : `(${low} to ${high})`);
  }
  for (const element of part.querySelectorAll("[data-when]")) {
    element.hidden = !form.entry(element.dataset.when);
  }
}
