"""The XLSForm, converted by pyxform and filled in with libxml2's XPath engine."""

import math
import re

import numpy as np
import pytest
from openpyxl import load_workbook

from mcbpso_jax.formats import FORMATS
from tests.report.studies import HOSTILE

etree = pytest.importorskip("lxml.etree")
xls2xform = pytest.importorskip("pyxform.xls2xform")


def text_of(value):
    if isinstance(value, list):
        return value[0].text or ""
    return f"{value:.12g}" if isinstance(value, float) else value


# What ODK adds to XPath 1.0.
FUNCTIONS = {
    (None, "if"): lambda _, test, then, otherwise: then if test else otherwise,
    (None, "selected"): lambda _, field, code: code in text_of(field).split(),
    (None, "exp"): lambda _, power: math.exp(power),
    (None, "rounded"): lambda _, number, digits: round(number, int(digits)),
}


def shown_text(label):
    return re.sub(r"\\(.)", r"\1", label).replace("\u2060", "")


class XForm:
    def __init__(self, path):
        converted = xls2xform.convert(path)
        self.warnings = converted.warnings
        self.root = etree.fromstring(re.sub(r' xmlns="[^"]*"', "", converted.xform).encode())
        self.binds = {bind.get("nodeset").rpartition("/")[2]: bind for bind in self.root.iter("bind")}
        self.formulas = {
            (name, kind): etree.XPath(bind.get(kind).replace("round(", "rounded("), extensions=FUNCTIONS)
            for name, bind in self.binds.items()
            for kind in ("relevant", "calculate", "constraint")
            if bind.get(kind)
        }
        self.codes = {
            instance.get("id"): {
                shown_text(i.findtext("label")): i.findtext("name") for i in instance.iter("item")
            }
            for instance in self.root.iter("instance")
        }

    def fill(self, answers):
        """Go down the form as a phone does: the values of the fields that were relevant."""
        data, values = etree.Element("data"), {}
        nodes = {name: etree.SubElement(data, name) for name in self.binds}
        for name, node in nodes.items():
            if (name, "relevant") not in self.formulas or self.formulas[name, "relevant"](node):
                calculate = self.formulas.get((name, "calculate"))
                node.text = values[name] = text_of(calculate(node)) if calculate else answers.get(name, "")
        return values

    def allows(self, name, number):
        node = etree.Element(name)
        node.text = str(number)
        return self.formulas[name, "constraint"](node)


def entered(row, codes):
    packs = row["packs"]
    chosen = {
        name: codes[name].get(row[name], "") for name in ("cough", "region", "noise", "site") if name in codes
    }
    return chosen | {
        "age": row["age"],
        "waist_hip": row["Waist/hip"],
        "smokes": row["smokes"].replace("9", ""),
        "packs": "" if packs in ("pipe", "99") else packs,
        "packs_other": codes["packs"].get(packs, ""),
        "pain": " ".join(box for box in "12" if row[f"pain___{box}"]),
    }


def without_hidden(row, values):
    """The row as it is submitted: a follow-up that an unanswered gate hid has no answer."""
    fields = {"packs": "packs", "cough": "cough", "pain___1": "pain", "pain___2": "pain"}
    return row | {column: "" for column, field in fields.items() if field not in values}


def test_it_converts_without_warnings_and_gives_predicts_verdicts(case):
    form = XForm(case.exported.files["xlsform"])
    assert form.warnings == []
    rows = case.rows[100:600].to_dict("records")
    filled = [form.fill(entered(row, form.codes)) for row in rows]
    submitted = type(case.rows)(map(without_hidden, rows, filled))
    expected = case.form.predict(submitted).table
    flags = expected["flagged"].where(expected["eligible"].fillna(0) == 1).fillna(-1)
    assert [int(values["screen_flagged"] or -1) for values in filled] == flags.tolist()
    assert set(flags) == {-1, 0, 1}
    for values, flag, row in zip(filled, flags, expected.itertuples(), strict=True):
        [ending] = [name for name in values if name.startswith(("screen_say", "screen_outside"))]
        assert (ending == "screen_say_refer", ending == "screen_say_clear") == (flag == 1, flag == 0)
        if flag >= 0:
            assert float(values["screen_total"]) == row.score
            assert float(values["screen_risk"]) == pytest.approx(100 * row.risk, abs=0.0501)


def test_questions_after_a_stop_are_not_relevant(early):
    form, rows = XForm(early.exported.files["xlsform"]), early.rows[300:500]
    filled = [form.fill(entered(row, form.codes)) for row in rows.to_dict("records")]
    submitted = type(rows)(map(without_hidden, rows.to_dict("records"), filled))
    reached = early.form.walk(early.form.encoder.read(submitted)).reached
    eligible = np.array([values["screen_eligible"] == "1" for values in filled])
    expected = reached[:, early.form.items.index("noise")] & eligible
    assert ["noise" in values for values in filled] == expected.tolist()
    assert expected.sum() < eligible.sum()


def test_wild_numbers_are_refused_but_not_those_of_people_whom_it_is_not_for(card):
    form = XForm(card.exported.files["xlsform"])
    assert [form.allows("waist_hip", number) for number in (-1, 0.4, 1.3, 85)] == [False, True, True, False]
    assert ("age", "constraint") not in form.formulas


def test_text_stays_text_and_one_form_gives_one_file(card):
    path = card.exported.files["xlsform"]
    cells = [cell for sheet in load_workbook(path) for row in sheet.rows for cell in row if cell.value]
    assert {cell.data_type for cell in cells} == {"s"}
    labels = ["".join(label.itertext()) for label in XForm(path).root.iter("label")]
    assert {HOSTILE, "=Waist ÷ hip?", "<b>south</b> $x^$"} <= set(map(shown_text, labels))
    assert not any(re.search(r"<[a-z/]", label) for label in labels)
    assert FORMATS["xlsform"].render(card.result, "S1")[0] == path.read_bytes()
