"""What fewer than five people wrote is in no file."""

import io
import shutil
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import numpy as np
import pandas as pd
import pytest

from mcbpso_jax import load_result
from mcbpso_jax.study import checkpoint
from mcbpso_jax.survey import Encoder, Reading, inspect_table, load_survey
from tests.defaults.conftest import CASES, SMALL, clinic
from tests.survey.samples import answers, book, item, noted, survey_of


def leaking(folder, *inputs):
    """The files under a folder that hold the word, even if they are compressed."""

    def texts(contents):
        if not is_zipfile(io.BytesIO(contents)):
            return [contents]
        archive = ZipFile(io.BytesIO(contents))
        return [archive.read(name) for name in archive.namelist()]

    files = [path for path in Path(folder).rglob("*") if path.is_file() and path.name not in inputs]
    assert files
    return [
        path.name for path in files if any(b"private" in text.lower() for text in texts(path.read_bytes()))
    ]


def with_write_ins(rows=400, seed=0):
    """A write-in in every kind of column, given by up to four people. They are likelier to be ill."""
    table, rng = clinic(rows, seed), np.random.default_rng(seed)
    table["job"] = rng.choice(["nurse", "driver", "cook"], rows)
    table["often"] = rng.choice(["Never", "Sometimes", "Often"], rows)
    table["calm"] = rng.choice(["1 - Calm", "2 - Edgy", "3 - Tense"], rows)
    table["signs"] = rng.choice(["Cough", "Fever;Cough", "Cough;Rash", "Rash;Fever", "Fever"], rows)
    table["site"], table["lone"] = rng.choice(["town", "farm"], rows), ""
    table["packs"] = rng.integers(0, 40, rows).astype(str)
    ill = table.index[table["ill"] == 1]
    for name in ("job", "often", "site", "packs"):
        table.loc[rng.choice(ill, 12, replace=False), name] = [
            f"PRIVATE {seed * 'x'}{c}" for c in "aaaabbbcdefg"
        ]
    table.loc[ill[:3], "signs"], table.loc[ill[3], "signs"] = "Cough;PRIVATE itch", "PRIVATE ache;Rash"
    table.loc[ill[4], ["calm", "lone", "job"]] = "4 - PRIVATE panic", "PRIVATE note", "private z"
    return table.assign(q0=table["q0"].map({1: "yes"}).fillna("no").mask(table.index == 9, "PRIVATE yes"))


def test_the_comments_of_a_survey_are_in_no_file(mcbpso):
    shutil.copy(CASES / "comments-leak" / "data.csv", ".")
    assert mcbpso(f"select data.csv --target y --require comments,job --out run {SMALL}")[0] == 0
    assert mcbpso("export run data.csv --format scorecard,redcap,web,xlsform")[0] == 0
    assert leaking(".", "data.csv") == []


def test_no_command_writes_a_write_in(mcbpso, monkeypatch):
    monkeypatch.setattr(checkpoint, "remove_checkpoint", lambda directory: None)
    with_write_ins().to_csv("data.csv", index=False)
    with_write_ins(seed=1).to_csv("new.csv", index=False)
    chosen = "--require job,often,calm,signs,packs,q0 --subgroups often --floor-within job"
    chosen += " --where site!='farm' --particles 16 --iterations 6 --outer-folds 2"
    for line in (
        "inspect data.csv --target ill --out codebook.csv",
        f"select data.csv --target ill --rules {chosen} --out run",
        "export run data.csv --format scorecard,redcap,web,xlsform",
        "validate run new.csv --subgroups site,packs --recalibrate --out figures.json",
        "predict run new.csv --out scores.csv",
        "rules run new.csv --out votes.csv",
    ):
        status, printed = mcbpso(line)
        assert status == 0, printed
    assert Path("run/checkpoint/run.json").exists()
    assert leaking(".", "data.csv", "new.csv") == []
    assert "other" in load_result("run").form().encoder.leaves["job"].levels


def test_write_ins_are_one_answer_and_leave_their_item_as_it_is():
    table = with_write_ins()
    survey = load_survey(table, "ill")
    assert item(survey, "job").levels == ("cook", "driver", "nurse", "other")
    often, calm = item(survey, "often"), item(survey, "calm")
    assert (often.type, often.levels, often.off_scale) == (
        "ordinal",
        ("Never", "Sometimes", "Often"),
        ("other",),
    )
    assert calm.levels == ("1 - Calm", "2 - Edgy", "3 - Tense", "4")
    assert answers(survey, "job").count("other") == table["job"].str.lower().str.startswith("private").sum()
    assert (survey.responses("signs/other").code == 1).sum() == 4
    assert survey.set_aside["lone"] == "free text"
    assert "job (" in noted(survey, "write-ins")


def test_a_saved_form_and_the_written_codebook_read_the_table_as_the_study_did():
    table = with_write_ins()
    found = inspect_table(table, "ill")
    encoder = Encoder.from_dict(Encoder.fit(found.survey).to_dict())
    np.testing.assert_array_equal(encoder.read(table).matrix, encoder.matrix(found.survey))
    again = load_survey(table, "ill", Reading(codebook=found.codebook()))
    assert again.fingerprint() == found.survey.fingerprint()


def test_a_common_answer_that_the_study_lacked_is_other_and_is_named():
    encoder = Encoder.fit(load_survey(with_write_ins(), "ill"))
    new = encoder.read(with_write_ins().replace({"job": {"cook": "chef"}}))
    assert "job in" in noted(new, "unseen answers") and "'chef'" in noted(new, "unseen answers")


@pytest.mark.parametrize(
    ("common", "rare", "codebook"),
    [
        (["Never", "Often"], "Always", None),
        (["red", "blue"], "Don't know", None),
        (["0", "1", "2"], "3 or more", None),
        (["red", "blue"], "mauve", {"q": {"levels": "red;blue;mauve"}}),
        (["red", "blue"], "mauve", {"r": {"asked_if": "q != 'mauve'"}}),
    ],
)
def test_a_rare_answer_that_is_nobodys_own_stays(common, rare, codebook):
    values = [*common * 20, rare, rare]
    assert rare in item(survey_of({"q": values, "r": np.arange(len(values)) % 3}, codebook), "q").answers


def test_five_people_are_enough_and_five_rows_of_one_person_are_not():
    jobs = ["nurse", "cook"] * 60 + ["PRIVATE diver"] * 6
    assert "PRIVATE diver" in item(survey_of({"job": jobs}), "job").levels
    visits = survey_of({"job": jobs, "patient_id": np.arange(126) // 6})
    assert item(visits, "job").levels == ("cook", "nurse", "other")


def test_copies_of_a_row_and_visits_under_one_name_are_one_person():
    assert "private" not in repr(load_survey(pd.concat([with_write_ins()] * 2), "ill").items).lower()
    visits = clinic().assign(name=[f"PRIVATE {row // 5}" for row in range(400)])
    assert load_survey(visits, "ill").set_aside["name"] == "an identifier"


@pytest.mark.parametrize("numbers", [["7700900123"], ["7700900123", "90210"]])
def test_a_number_among_words_is_a_write_in(numbers):
    frame = pd.DataFrame({"q": [*["red", "blue", "green"] * 40, *numbers]})
    survey = survey_of(frame, subgroups=["q"])
    assert item(survey, "q").levels == ("blue", "green", "other", "red")
    assert "7700900123" not in repr(
        [survey, Encoder.fit(survey).read(frame).notes, survey.subgroups["q"].tolist()]
    )


def test_the_categories_of_a_data_frame_are_no_codebook():
    table = with_write_ins().astype({"job": "category", "site": pd.CategoricalDtype(ordered=True)})
    for rows in (table, table[table["job"].isin(["nurse", "cook"])]):
        assert "private" not in repr(load_survey(rows, "ill").items).lower()


def test_a_platforms_box_does_not_take_a_comment_for_its_tick(tmp_path):
    table = clinic().assign(Q3_1=["PRIVATE", *[None] * 399])
    entries = book(Q3_1={"type": "tickbox"})
    assert "PRIVATE" not in repr(load_survey(table, "ill", Reading(codebook=entries)).items)
    head = "StartDate,ResponseId,Q3_1,Q3_2,y\nStart Date,Response ID,Why? - A,Why? - B,Ill\n"
    rows = pd.DataFrame(
        {"a": "2020-01-01", "b": range(40), "Q3_1": "", "Q3_2": ["B", ""] * 20, "y": [0, 0, 1, 1] * 10}
    )
    rows.loc[3, "Q3_1"] = "PRIVATE"
    (path := tmp_path / "export.csv").write_text(head + rows.to_csv(index=False, header=False))
    survey = load_survey(path, "y")
    assert item(survey, "Q3_1").tick and "PRIVATE" not in repr(survey.items)
