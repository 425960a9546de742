// Two forms in one table, which fits a phone too, and the questions that only one of them has.
function tableRow(body, heading, cells, tag) {
  const row = body.insertRow();
  row.appendChild(document.createElement("th")).textContent = heading;
  for (const cell of cells) row.appendChild(document.createElement(tag)).append(cell);
}

/** A form's facts at its cut-off, by heading. */
function factsOf(form) {
  const facts = paneOf(form.id, "facts");
  showWords(facts, form);
  const shown = facts.cloneNode(true);
  shown.querySelectorAll("[hidden]").forEach(element => element.remove());
  const contents = element => {
    const range = new Range();
    range.selectNodeContents(element);
    return range.extractContents();
  };
  return new Map([...shown.querySelectorAll("dt")].map(term => [term.textContent, contents(term.nextSibling)]));
}

function questionsOf(form) {
  return [...paneOf(form.id, "answer").querySelectorAll("[data-item]")];
}

function showSideBySide(forms) {
  const own = forms.map(form => {
    const others = forms.filter(other => other !== form).flatMap(questionsOf).map(other => other.dataset.item);
    const isOwn = question => forms.length > 1 && !others.includes(question.dataset.item);
    return questionsOf(form).filter(question => question.classList.toggle("only", isOwn(question)));
  });
  const holder = document.getElementById("side-by-side");
  holder.hidden = forms.length < 2;
  holder.replaceChildren();
  if (holder.hidden) return;

  const table = holder.appendChild(document.createElement("table"));
  const facts = forms.map(factsOf);
  tableRow(table.createTHead(), "Side by side", forms.map(form => `Form ${form.id}`), "th");
  const body = table.createTBody();
  for (const heading of new Set(facts.flatMap(one => [...one.keys()]))) {
    tableRow(body, heading, facts.map(one => one.get(heading) ?? "–"), "td");
  }
  const labels = questions => questions.map(question => question.dataset.label).join("; ") || "none";
  tableRow(body, "Only on this form", own.map(labels), "td");
}
