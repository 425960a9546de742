"""A scale's page can be followed by hand, and its forms take impossible values and other tables safely."""

import html
import re
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest

from mcbpso_jax import InputError, evaluate, load_scale
from mcbpso_jax.report import render_report
from mcbpso_jax.survey import Reading
from tests.scales.conftest import CODEBOOK, ITEMS, WORDS, make_table, study

LAYOUTS = {
    "numbers": (lambda n: n, ""),
    "words from 0": (lambda n: WORDS[n - 1], ""),
    "words from 1": (lambda n: WORDS[n - 1], ";".join(f"{n}={word}" for n, word in enumerate(WORDS, 1))),
    "numbered words": (lambda n: f"{WORDS[n - 1]} ({2 * n})", ""),
}


def points_by_the_page(rule, answer):
    if "the number given" in rule:
        turned = re.match(r"(\d+) minus", rule)
        return int(turned[1]) - answer if turned else answer
    return float(dict(pair.split(" = ") for pair in rule.split("; "))[answer])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_following_the_page_by_hand_gives_the_total_of_predict(layout):
    spelled, levels = LAYOUTS[layout]
    table = make_table(blanks=0)[ITEMS].astype(int).map(spelled)
    result = study(table, CODEBOOK.assign(levels=levels))
    page = html.unescape(re.search(r'<section id="scoring">.*?</section>', render_report(result), re.S)[0])
    rules = dict(re.findall(r'<tr><th>(\w+)</th><td class="text">(.*?)</td>', page))
    added = re.search(r"The short total is (.*?), in points", page)[1].split(" + ")
    assert "A blank takes the mean of the points of the person's other answers" in page
    rows = table[:40].astype(object)
    rows.loc[:4, added[0]] = None
    by_hand = [
        len(added)
        * np.mean([points_by_the_page(rules[name], row[name]) for name in added if pd.notna(row[name])])
        for row in rows.to_dict("records")
    ]
    assert result.predict(rows)["short"].tolist() == pytest.approx(by_hand)


def test_an_impossible_rating_is_no_answer_and_decides_no_flag(result):
    new, name = make_table(seed=1, blanks=0), result.form().items[0]
    right, wrong, blank = (result.predict(new.assign(**{name: v})) for v in (new[name], 7, np.nan))
    assert (wrong["impossible"] == name).all() and wrong["score"].equals(blank["score"])
    assert wrong["flagged"].isna().any() and wrong["flagged"].notna().any()
    assert (wrong["flagged"] == right["flagged"]).all()


def test_a_form_of_the_front_gets_its_own_figures_on_a_reordered_copy_and_on_no_other_table(result):
    own, table = deepcopy(result), make_table()
    copy = table.sample(frac=1, random_state=0)[table.columns[::-1]]
    for old in result.contents.front[-2:]:
        new = own.entry(evaluate(own, copy, old.items))
        assert new.held_out.correlation == pytest.approx(old.held_out.correlation, abs=1e-6)
    with pytest.raises(InputError, match=r"they differ in a3\."):
        evaluate(own, table.assign(a3=table["a3"].replace({1: 2})), ["a1"])


def test_the_target_is_never_proposed_as_a_gate():
    table = make_table(blanks=0)
    table["a1"] = table["a1"].where(table["age"] > 45)
    assert load_scale(table, Reading(codebook=CODEBOOK), target="age").proposals == {}
