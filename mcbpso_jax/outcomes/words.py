"""A result in words. The terminal, the page and the exports show these, and word nothing of an outcome."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from mcbpso_jax.methods.base import Method, Phrases
from mcbpso_jax.outcomes.record import NO_ESTIMATE
from mcbpso_jax.structs import plain
from mcbpso_jax.survey import Item, Note, parse_rule
from mcbpso_jax.survey.notes import count, listing
from mcbpso_jax.swarm.optimizers import OPTIMIZERS
from mcbpso_jax.wording import Passage, Quantity, figures, fixed, measured, sentences, series

# For each objective that any study may have: its title, and its words in the methods paragraph.
BURDENS = {
    "items": ("Questions", "the number of questions"),
    "redundancy": ("Redundancy, bits", "redundancy (the items' total correlation)"),
    "cost": ("Cost", "cost"),
}

_MOST_NAMES = 12


class Words:
    """What is said of a record and its forms. An outcome must give `measures`; all else has a default.

    A `member` is a form's entry in the front, and `found` is some figures of the type of its `held_out`.

    Attributes:
        measures: the figures by which forms are compared, by their fields in `held_out`. The first leads.
        objectives: for each of its own objectives, its title and its words in the methods paragraph.
        kind: what its forms are called.
    """

    measures: ClassVar[Mapping[str, Quantity]]
    objectives: ClassVar[Mapping[str, tuple[str, str]]] = {}
    kind: ClassVar[str] = "short form"

    def __init__(self, record: Any, forms: Mapping[str, Any], methods: Mapping[str, Method]) -> None:
        self.record, self.forms, self._methods = record, forms, methods
        self.data, self.settings = record.data, record.settings

    # Names

    @property
    def subject(self) -> str:
        """What the forms estimate."""
        return self.label(self.data.target)

    @property
    def title(self) -> str:
        """The title of the page and of an exported form."""
        return f"{self.kind.capitalize()} for {self.subject}"

    @property
    def study(self) -> str:
        """The size of the study, as a sentence."""
        items = count(len(self.data.items), "item")
        return f"A study of {self.data.rows:,} people, with {items} to choose from."

    @property
    def purpose(self) -> str:
        """What a form does, for those who fill it in."""
        return f"This form estimates {self.subject}."

    @property
    def method(self) -> Method:
        """The method by which the study searched."""
        return next(iter(self._methods.values()))

    def label(self, column: str) -> str:
        return self.data.labels.get(column, column)

    def measure_title(self, name: str) -> str:
        return self.measures[name].title

    def objective_title(self, name: str) -> str:
        return {**BURDENS, **self.objectives}.get(name, (name,))[0]

    def measured(self, found: Any, name: str) -> str:
        """One of `measures`, with its interval."""
        return measured(found, name, self.measures[name].write)

    # One form

    def audience(self, member: Any) -> str:
        """Whom the form is for, as a sentence. Empty if that is everyone."""
        form = self.forms[member.id]
        leaves = form.encoder.leaves | {leaf.name: leaf for leaf in form.entry}
        labels = self.data.labels | {name: leaf.label for name, leaf in leaves.items()}
        return f"It is only for people whose {rule_words(form.where, leaves, labels)}." if form.where else ""

    def size(self, member: Any) -> str:
        """What the form asks of people, to follow its id."""
        cost = "" if member.cost is None else f", cost {figures(member.cost)}"
        return count(member.length, "question") + cost

    def headline(self, member: Any) -> str:
        """How the form will do on new people, in a sentence or two. Empty if that is not known."""
        if not member.held_out:
            return ""
        name = next(iter(self.measures))
        return f"{self.measure_title(name)} to expect on new people: {self.measured(member.held_out, name)}."

    def warnings(self, member: Any) -> list[Note]:
        """What a reader must be told before the form's figures, the gravest first."""
        return [] if self.record.folds else [NO_ESTIMATE]

    def cautions(self, member: Any) -> list[Note]:
        """The warnings that go with the form when it is exported."""
        return self.warnings(member)

    def about_item(self, member: Any, item: str) -> dict[str, str]:
        """What else to say of one of the form's items, by the title of a column."""
        return {}

    def stand_ins(self) -> Mapping[str, Sequence[Any]]:
        """For each item of the recommended form, those that could replace it, if any were looked for."""
        return {}

    def items(self, member: Any, title: str) -> list[Passage]:
        """The form's items. Those of the recommended form have how often the folds chose them."""
        stability = self.record.stability if member.id == self.record.recommended else None
        times, stand_ins = {entry.item: entry.folds for entry in stability or ()}, self.stand_ins()
        rows = []
        for name in member.items:
            row = {"Item": name, "Label": self.data.labels.get(name, ""), **self.about_item(member, name)}
            if times:
                row["Folds"] = f"{times[name]}/{len(self.record.folds)}"
            if times and stand_ins:
                row["Stand-ins"] = ", ".join(other.item for other in stand_ins[name])
            rows.append(row)
        return [table(f"{title}, {self.size(member)}", rows, layout="text")]

    def scoring(self, member: Any) -> list[Passage]:
        """How the form turns answers into scores."""
        return [
            Passage(
                text=f"It is not scored by hand. To score answers, run mcbpso predict --form {member.id}."
            )
        ]

    def exported(self, member: Any) -> list[Passage]:
        """What to know of the form once its files are written."""
        return [Passage(f"Form {member.id}, {self.size(member)}"), *self.scoring(member)]

    # Evidence

    @property
    def folds(self) -> str:
        """How the estimate was made, to go in brackets."""
        repeated = f" × {self.settings.repeats}" * (self.settings.repeats > 1)
        return f"{self.settings.outer_folds} outer folds{repeated}, 95% intervals"

    @property
    def how_estimated(self) -> str:
        """The same in full, with its limit."""
        return (
            f"The whole method was repeated in {len(self.record.folds)} folds, each tested on the people it "
            f"left "
            "out. Intervals are 95%. These figures hold for people like those studied."
        )

    def held_out(self, member: Any) -> Any:
        """The fullest account that the outer folds give of a form, or None."""
        return member.held_out

    def side_by_side(self, title: str, columns: Mapping[str, Any], names: Sequence[str] = ()) -> Passage:
        """A row for each named measure, or for all, and a column for each set of figures."""
        rows = [
            [self.measure_title(name), *(self.measured(found, name) for found in columns.values())]
            for name in names or self.measures
        ]
        return Passage(title, header=["", *columns], rows=rows)

    def evidence(self, found: Any, others: Mapping[str, Any]) -> list[Passage]:
        """A form's figures on people that it never saw, beside `others`, which go by their titles."""
        return [self.side_by_side("", {"This form": found, **others})]

    def estimate(self, member: Any) -> list[Passage]:
        """The `evidence` from the outer folds. Another form's stands beside the recommended one's."""
        if not (found := self.held_out(member)):
            return []
        best = self.entry(self.record.recommended)
        return self.evidence(found, {} if member.id == best.id else {best.id: best.held_out})

    def new_rows(self, found: Any, flow: Sequence[tuple[str, int]]) -> str:
        """How many rows a form was validated on."""
        return count(flow[-1][1], "row")

    # The front

    def entry(self, name: str) -> Any:
        return next(member for member in self.record.front if member.id == name)

    def front_figures(self, member: Any) -> dict[str, str]:
        """A form's held-out cells in the table of the front, by the title of their column."""
        return {self.measure_title(name): self.measured(member.held_out, name) for name in self.measures}

    @property
    def optimistic(self) -> str:
        """The footnote to the front's column of search scores, which has a star."""
        title = self.objective_title(self.record.ranking)
        return f"* {title} in the search is optimistic, and is not performance."

    @property
    def front_footnote(self) -> str:
        """Which of the front's figures can be trusted."""
        held_out = "Performance is held out: that of each fold's matching form."
        return sentences(self.optimistic, held_out * bool(self.record.estimate))

    def front(self) -> Passage:
        """Every form in a row. The recommended one is marked."""
        record, rows = self.record, []
        for index, member in enumerate(record.front):
            rows.append(
                {"Form": member.id + " <" * (member.id == record.recommended), "Length": str(member.length)}
                | ({} if member.cost is None else {"Cost": figures(member.cost)})
                | {"Bits": fixed(member.redundancy)}
                | {"Search*": fixed(member.search_scores.get(record.ranking), 3)}
                | (self.front_figures(member) if record.estimate else {})
                | {"Items": _in_brief(member.items, record.front[:index])}
            )
        title = f"The front: {count(len(rows), 'form')}, from {record.evaluations:,} subsets scored"
        return table(title, rows, footnote=sentences(self.front_footnote, "Bits is redundancy."))

    # The methods paragraph

    def methods(self) -> str:
        """What the study did, in the order of TRIPOD+AI."""
        weights = "Sampling weights were used in fitting and evaluation." * self.data.weighted
        return sentences(
            self.data_methods(),
            weights,
            self._search(),
            self._limits(),
            self._choice(),
            self.fitting_methods(),
            self._evaluation(),
            self._software(),
        )

    @property
    def participants(self) -> str:
        who = f" who met the rule {self.data.where}" if self.data.where else ""
        return f"{self.data.rows:,} participants{who}"

    @property
    def learner(self) -> str:
        """The model by which subsets were judged, for a method whose description names one."""
        return ""

    def data_methods(self) -> str:
        """The people, the outcome and the items."""
        items = count(len(self.data.items), "candidate item")
        return f"We developed a {self.kind} for {self.subject} on {self.participants}, from {items}."

    def fitting_methods(self) -> str:
        """How a form was made of a chosen subset."""
        return ""

    def measuring_methods(self) -> str:
        """What was measured on the held-out people."""
        return ""

    def _search(self) -> str:
        settings, known = self.settings, {**BURDENS, **self.objectives}
        aims = series(
            self.aim(name) if name in known else f"an objective of our own ({name})"
            for name in settings.objectives
        )
        length = ("up to " if settings.patience else "") + count(settings.n_iterations, "iteration")
        if settings.patience:
            length += f", stopping after {settings.patience} without progress"
        phrases = Phrases(
            f"{settings.n_particles:,} particles", length, aims, self.learner, self.record.as_made
        )
        return sentences(
            self.method.describe(plain(settings), phrases),
            _other_optimizer(settings.optimizer),
            f"The final search scored {count(self.record.evaluations, 'distinct subset')}.",
        )

    def aim(self, objective: str) -> str:
        """A known objective, as the methods paragraph names it."""
        return {**BURDENS, **self.objectives}[objective][1]

    def _limits(self) -> str:
        settings, limits = self.settings, []
        if settings.max_items is not None:
            limits.append(f"have at most {count(settings.max_items, 'question')}")
        if settings.per_scale:
            limits.append(f"have at least {settings.per_scale} of each scale")
        if settings.budget is not None:
            limits.append(f"cost at most {figures(settings.budget, 6)}")
        if settings.required_items:
            limits.append(f"include {listing(settings.required_items, 20)}")
        return f"Forms had to {series(limits)}." if limits else ""

    def _choice(self) -> str:
        rule = self.record.recommendation_rule
        return (
            f"We chose t{rule[1:]}" if rule.startswith(("The shortest", "The cheapest", "The form")) else rule
        )

    def _evaluation(self) -> str:
        data, settings = self.data, self.settings
        if self.record.estimate is None:
            return "Performance was not estimated."
        whole = f", keeping each of {data.groups:,} clusters whole" if data.groups else ""
        return sentences(
            f"Performance was estimated by nested cross-validation: {settings.outer_folds} outer folds each "
            f"repeated the encoding, search, choice of form and fitting{whole}.",
            f"The folds were drawn {settings.repeats} times." * (settings.repeats > 1),
            self.measuring_methods(),
            "This is an internal validation.",
        )

    @property
    def bootstrap(self) -> str:
        """A sentence on intervals that come from `evaluation.sampling`."""
        data = self.data
        units = "clusters" if data.groups else "participants"
        within = f" within {data.strata:,} strata" if data.strata else ""
        return f"95% intervals come from a rescaled bootstrap of {units}{within} on the held-out predictions."

    def _software(self) -> str:
        versions = dict(self.record.versions)
        own = versions.pop("mcbpso-jax")
        others = ", ".join(f"{name} {version}" for name, version in versions.items())
        return f"We used mcbpso-jax {own} ({others}) on {self.record.device}, with seed {self.settings.seed}."


def table(title: str, rows: Sequence[Mapping[str, str]], **more: Any) -> Passage:
    """A passage whose rows come by the titles of their columns, which are the same for each."""
    header = list(rows[0]) if rows else []
    return Passage(title, header=header, rows=[[row[name] for name in header] for row in rows], **more)


def rule_words(rule: str, leaves: Mapping[str, Item], names: Mapping[str, str]) -> str:
    """A rule in English. Columns go by `names`, and answers by the labels in `leaves`, if any."""
    return parse_rule(rule).words(
        lambda column: names.get(column, column),
        lambda column, code: leaves[column].label_of(code) if column in leaves else code,
    )


def _in_brief(items: list[str], earlier: Sequence[Any]) -> str:
    """The items, or how they differ from an earlier form's where that is shorter to say."""
    spellings = [items]
    for other in reversed(earlier):
        added = [f"+{name}" for name in items if name not in other.items]
        spellings.append([other.id, *added, *(f"-{name}" for name in other.items if name not in items)])
    words = min(spellings, key=len)
    more = len(words) - _MOST_NAMES
    return " ".join(words[:_MOST_NAMES]) + f" and {more} more" * (more > 0)


def _other_optimizer(name: str | None) -> str:
    """A sentence on the optimiser, if it was not the method's own."""
    if name is None:
        return ""
    kind, _, transfer = name.partition(":")
    if kind not in OPTIMIZERS:
        title = f"an optimiser of our own ({name.removeprefix('custom: ')})"
    else:
        title = OPTIMIZERS[kind].title + (f" with the transfer function “{transfer}”" if transfer else "")
    return f"In place of the method's own optimiser, subsets were proposed by {title}."
