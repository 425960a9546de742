"""A form's questions as the page lists them: wording, answers, and what is lost without each."""

import shlex
from dataclasses import dataclass

from mcbpso_jax.evaluation.figures import ItemLoss
from mcbpso_jax.forms.screening import ScreeningForm
from mcbpso_jax.report.wording import rule_words
from mcbpso_jax.survey import Item
from mcbpso_jax.survey.notes import listing

_MOST_ANSWERS = 12
# A longer form's commands would each repeat too many names.
_MOST_SPELLED = 40


@dataclass(frozen=True)
class Question:
    """One item of a form.

    Attributes:
        condition: in words, when it is asked.
        loss: how the held-out figures change without it, if that was measured.
        going: the other items that cannot be asked without it.
        others: the argument of `evaluate --items` that leaves it out; "" if nothing would be left.
    """

    item: Item
    answers: str
    condition: str | None
    loss: ItemLoss | None
    going: list[Item]
    others: str

    @property
    def clear_loss(self) -> bool:
        highest = self.loss and self.loss.intervals["pauc"][1]
        return isinstance(highest, float) and highest < 0


def questions(form: ScreeningForm, measured: list[ItemLoss], most: int) -> list[Question]:
    """The first `most` of the form's items."""
    items, leaves = form.encoder.items, form.encoder.leaves
    names = {name: f"“{leaf.label}”" for name, leaf in leaves.items()}
    losses = {loss.item: loss for loss in measured}
    dependent = [item for item in items if item.gates or item.derived_from]
    listed = []
    for item in items[:most]:
        going = _needing(item, dependent)
        gone = {item.name, *(other.name for other in going)}
        others = items_argument([other.name for other in items if other.name not in gone])
        condition = item.asked_if and rule_words(item.asked_if, leaves, names)
        listed.append(Question(item, _answers(item), condition, losses.get(item.name), going, others))
    return listed


def items_argument(names: list[str]) -> str:
    """These items as one argument for a shell."""
    if len(names) > _MOST_SPELLED:
        return "A,B,C"
    return shlex.quote(",".join(names)) if names else ""


def _answers(item: Item) -> str:
    if item.parts:
        return listing((part.label for part in item.parts), _MOST_ANSWERS, " · ")
    return listing(map(item.label_of, item.answers), _MOST_ANSWERS, " · ")


def _needing(item: Item, dependent: list[Item]) -> list[Item]:
    """The items that are asked or worked out from this one, directly or through others."""
    gone = [item]
    for needed in gone:
        columns = {needed.name, *needed.sources}
        gone += [
            other
            for other in dependent
            if columns & {*other.gates, *other.derived_from} and other not in gone
        ]
    return gone[1:]
