"""What exporting needs to know of a form, for each purpose that a study can have."""

from collections.abc import Callable
from typing import Any, NamedTuple

from mcbpso_jax.formats import card_page, cautions, scale_card
from mcbpso_jax.formats.card_sheet import CardSheet
from mcbpso_jax.formats.logic.sheet import Sheet
from mcbpso_jax.formats.scale_sheet import ScaleSheet
from mcbpso_jax.outcomes.base import Findings
from mcbpso_jax.survey import Note


class Kit(NamedTuple):
    """The parts that every format shares.

    Attributes:
        page: the printed form.
        sheet: the formulas of a digital one.
        web_template: the template of the web form.
    """

    cautions: Callable[[Findings, str], list[Note]]
    page: Callable[[Findings, str], str]
    sheet: Callable[[Any], Sheet]
    web_template: str


KITS = {
    "screening": Kit(cautions.cautions, card_page.page, CardSheet, "web_verdict.html"),
    "scale": Kit(
        scale_card.cautions,
        scale_card.page,
        ScaleSheet,
        "scale/web_form.html",
    ),
}


def kit_of(result: Findings) -> Kit:
    return KITS[result.contents.purpose]


def sheet_of(result: Findings, name: str) -> Sheet:
    return kit_of(result).sheet(result.form(name))
