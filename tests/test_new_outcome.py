"""A new outcome is one file and one line in a table: here, a linear model of a number."""

import html
import re
from dataclasses import dataclass, fields, replace
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression

from mcbpso_jax import InputError, evaluate, export_form, load_result, report, validate
from mcbpso_jax.cli import summary
from mcbpso_jax.evaluation.evidence import WithIntervals
from mcbpso_jax.fitness.objectives import MINIMISE
from mcbpso_jax.fitness.problem import Problem
from mcbpso_jax.fitness.scoring import Evaluator, HostScorer
from mcbpso_jax.forms.base import Form, Scores
from mcbpso_jax.methods.base import Method
from mcbpso_jax.outcomes import OUTCOMES, Outcome
from mcbpso_jax.outcomes.settings import StudySettings
from mcbpso_jax.outcomes.words import Words
from mcbpso_jax.study.start import start
from mcbpso_jax.survey import Survey, Target
from mcbpso_jax.survey.loading.cohort import eligible
from mcbpso_jax.survey.loading.load import OutcomeColumns, open_table, survey_of
from mcbpso_jax.wording import Quantity, decimals
from tests.export.readers import read_dictionary
from tests.export.test_xlsform import XForm

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


# The outcome's file.


@dataclass(frozen=True, kw_only=True, eq=False)
class NumberSurvey(Survey):
    values: np.ndarray

    def take(self, rows):
        return replace(super().take(rows), values=self.values[rows])

    def contents(self):
        return iter([*super().contents(), (self.outcome.name, self.values, None)])


@dataclass(frozen=True, kw_only=True)
class LinearForm(Form):
    intercept: float
    slopes: tuple[float, ...]

    def scores_of(self, table):
        answers = self.encoder.read(table)
        scores = pd.DataFrame({"score": self.intercept + answers.matrix @ self.slopes})
        return Scores(scores, list(answers.notes), answers.impossible)


class LeastSquares(Evaluator):
    def __init__(self, task):
        self.problem, self.encoder = task.problem, task.encoder

    def solve(self, mask):
        X = np.c_[np.ones(len(self.problem.y)), self.problem.X[:, self.problem.columns(mask)]]
        coefficients = np.linalg.lstsq(X, self.problem.y)[0]
        return coefficients, np.sqrt(np.mean((X @ coefficients - self.problem.y) ** 2))

    def scorer(self, most_columns):
        return HostScorer(lambda masks: {"residual": np.array([self.solve(mask)[1] for mask in masks])})

    def fit(self, mask):
        intercept, *slopes = self.solve(mask)[0].tolist()
        return LinearForm(encoder=self.encoder.select(mask), intercept=intercept, slopes=tuple(slopes))


class Regression(Method):
    name = "regression"
    measures: ClassVar = {"residual": MINIMISE}

    def evaluator(self, task):
        return LeastSquares(task)


@dataclass(frozen=True, kw_only=True)
class NumberSettings(StudySettings):
    purpose: ClassVar = "number"
    methods: ClassVar = {Regression.name: Regression()}


class Errors(WithIntervals, frozen=True):
    bounded = ("rmse",)
    rmse: float


class NumberWords(Words):
    measures: ClassVar = {"rmse": Quantity("Typical error", decimals(3))}
    objectives: ClassVar = {"residual": ("Residual error", "the residual error")}


class Number(Outcome):
    settings, form, evidence, words = NumberSettings, LinearForm, Errors, NumberWords

    def load(self, data, target, reading):
        reading = reading.pinned()
        cohort = eligible(open_table(data, reading, target), reading)
        cohort = cohort.with_outcome(np.isfinite(cohort.cells(target).number))
        survey = survey_of(cohort, reading, OutcomeColumns(column=target))
        read = {field.name: getattr(survey, field.name) for field in fields(Survey)}
        return NumberSurvey(**read | {"outcome": Target(target, "", "")}, values=cohort.cells(target).number)

    def problem(self, survey, encoder, settings):
        return Problem(encoder.matrix(survey), encoder.column_item, len(survey.items), survey.values)

    def scores(self, form, survey):
        return form.intercept + form.encoder.matrix(survey) @ form.slopes

    def measure(self, survey, scores, sample):
        squares = (scores - np.tile(survey.values, sample.repeats)) ** 2
        rmse = np.sqrt(np.average(squares, weights=sample.weights))
        drawn = np.sqrt(squares @ sample.replicates / sample.replicates.sum(axis=0))
        return Errors({"rmse": sample.interval(rmse, drawn)}, rmse)


# Its tests.

NUMBER, SIGNAL, WORDING = Number(), ["sleep", "walks"], "Do you <b>smoke</b>?"
CODEBOOK = pd.DataFrame(
    {"item": ["smokes", "packs"], "wording": [WORDING, "How many?"], "asked_if": ["", "smokes = 1"]}
)
OPTIONS = {"codebook": CODEBOOK, "max_items": 2, "outer_folds": 3, "n_particles": 8, "n_iterations": 4}


def people(seed, rows=240):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({name: rng.integers(0, 20, rows) for name in (*SIGNAL, "noise", "packs")})
    table["smokes"] = rng.integers(0, 2, rows)
    mood = (2 * table["sleep"] - table["walks"] + rng.normal(0, 3, rows)).round(2)
    return table.assign(packs=table["packs"].mask(table["smokes"] == 0), mood=mood)


TABLE, NEW = people(0), people(1, 150)


def errors(training, held_out, items=SIGNAL):
    """By scikit-learn, from the raw columns."""
    model = LinearRegression().fit(training[items], training["mood"])
    return (model.predict(held_out[items]) - held_out["mood"]).to_numpy()


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def text(markup):
    return " ".join(html.unescape(re.sub(r"<style.*?</style>|<[^>]*>", " ", markup, flags=re.S)).split())


@pytest.fixture(scope="module", autouse=True)
def listed():
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setitem(OUTCOMES, "number", NUMBER)
        yield


@pytest.fixture(scope="module")
def folder(listed, tmp_path_factory):
    folder, costs = tmp_path_factory.mktemp("number"), dict.fromkeys(TABLE.columns[:-1], 1)
    start(NUMBER, TABLE, "mood", OPTIONS | {"repeats": 2, "costs": costs}).save(folder)
    return folder


@pytest.fixture
def result(folder):
    return load_result(folder)


def test_the_saved_form_predicts_as_a_regression_does(result):
    assert result.form().items == SIGNAL
    assert (result.predict(NEW)["score"] - NEW["mood"]).to_numpy() == pytest.approx(
        errors(TABLE, NEW), abs=1e-3
    )


def test_estimates_are_cross_validated_and_a_validation_is_on_the_new_rows(result):
    survey = NUMBER.load(TABLE, "mood", result.contents.data.read_as)
    folds = [split.rows for split in NUMBER.splits(survey, NumberSettings(outer_folds=3, repeats=2))]
    added = evaluate(result, TABLE, ["noise"])
    for name, items in ((result.recommended, SIGNAL), (added, ["noise"])):
        expected = rms(np.concatenate([errors(TABLE.drop(rows), TABLE.loc[rows], items) for rows in folds]))
        found = result.entry(name).held_out
        assert found.rmse == pytest.approx(expected, abs=1e-3)
        assert 0.8 * expected < found.intervals["rmse"][0] < expected < found.intervals["rmse"][1]
    assert result.front["held_out_rmse"].iloc[-1] == found.rmse
    assert validate(result, NEW).estimate["rmse"] == pytest.approx(rms(errors(TABLE, NEW)), abs=1e-3)
    assert [note.kind for note in validate(result, TABLE).warnings] == ["same_rows"]


def test_the_page_the_terminal_and_the_exports_say_one_sentence(result, folder, tmp_path, capsys):
    value, (low, high) = result.estimate["rmse"], result.estimate["intervals"]["rmse"]
    sentence = f"Typical error to expect on new people: {value:.3f} ({low:.3f} to {high:.3f})."
    files = export_form(result, TABLE, tmp_path, formats="scorecard,web").files
    for path in (folder / "report.html", *files.values()):
        assert sentence in text(path.read_text()) and "Short form for mood" in path.read_text()
    summary.show_result(result)
    summary.show_added(result, evaluate(result, TABLE, ["packs"]), folder)
    summary.show_validation(result, validate(result, NEW))
    out = capsys.readouterr().out
    assert sentence in out and "Form E1, 2 questions" in out
    assert "on 150 rows" in out and f"{rms(errors(TABLE, NEW)):.3f}" in out


def test_the_page_has_every_section_and_the_figures_are_drawn(result):
    evaluate(result, TABLE, ["packs"])
    page = report.render_report(result)
    sections = ["forms", "evidence", "scoring", "stability", "data", "methods", "others"]
    assert re.findall(r'<section id="(\w+)"', page) == sections and page.count("<figure") == 2
    assert set(re.findall(r'href="#([^"]*)', page)) <= set(re.findall(r' id="([^"]*)"', page))
    assert WORDING not in page and WORDING in html.unescape(page)
    paragraph = report.methods_paragraph(result)
    said = ("for mood on 240 participants", "and the residual error", "at most 2", "3 outer folds", "seed 0")
    assert paragraph in text(page) and all(words in paragraph for words in said)
    for name in ("cost", "front", "progress", "stability"):
        assert getattr(report, f"plot_{name}")(result, Figure().subplots()).has_data()
    curve = report.plot_length(result, Figure().subplots()).lines[0].get_xydata().tolist()
    assert curve == [[member.length, member.held_out.rmse] for member in result.contents.searched]
    with pytest.raises(InputError, match="no cases to find"):
        report.plot_roc(result)


def test_it_exports_as_its_questions_with_their_skip_logic(result, tmp_path):
    name = evaluate(result, TABLE, ["packs"])
    files = export_form(result, TABLE, tmp_path, form=name, formats="scorecard,redcap,web,xlsform").files
    _, about, smokes, packs = read_dictionary(files["redcap"])[1]
    assert (smokes["name"], packs["name"]) == ("smokes", "packs") and "predict scores" in about["label"]
    assert "[smokes] = '1'" in packs["logic"]
    assert XForm(files["xlsform"]).fill({"smokes": "1", "packs": "3"})["packs"] == "3"
    paper = text(files["scorecard"].read_text())
    assert "Only if question 1 is “1”" in paper and "predict scores" in paper and "points" not in paper


def test_without_outer_folds_each_form_says_that_there_is_no_estimate(tmp_path):
    result = start(NUMBER, TABLE, "mood", OPTIONS | {"outer_folds": 0})
    assert report.render_report(result).count("No outer folds were run") == len(result.forms) > 1
    assert "no_estimate" in [note.kind for note in export_form(result, TABLE, tmp_path).notes]
