"""Each platform's export, in each of its layouts, gives the same three questions."""

import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from mcbpso_jax.survey import Encoder, Note, Reading, inspect_table, load_survey, platforms, read_table
from mcbpso_jax.survey.codebook.entry import Entry
from mcbpso_jax.survey.platforms.base import Header, Platform
from tests.survey.samples import layout, noted, ticks, written

N = 60
RNG = np.random.default_rng(0)
SIGNS = ["Cough", "Pain, aches", "Rash"]
TICKS = RNG.random((N, 3)) < 0.5
TIRED, AGE, ILL = RNG.integers(1, 6, N), RNG.integers(18, 80, N), np.arange(N) % 2
ROW, NOISE, PAIR = np.arange(N) + 1, RNG.integers(1, 900, N), RNG.choice(["a", "b"], N)
DAY = ["2024-03-01 10:00:00"] * N
WRITTEN_IN = ["itch", "sore", *[""] * (N - 2)]
PLAIN = {"tired": TIRED, "age": AGE, "ill": ILL}


def listed(choices, separator):
    return [separator.join(np.array(choices)[row]) for row in TICKS]


def boxes(name, choices, ticked=None, unticked=""):
    return {
        name.format(choice): np.where(column, choice if ticked is None else ticked, unticked)
        for choice, column in zip(choices, TICKS.T, strict=True)
    }


def qualtrics(signs, ids=None):
    own = {"StartDate": DAY, "Status": [0] * N, "Duration (in seconds)": NOISE, "ResponseId": ROW}
    own |= {"T_Page Submit": NOISE, "M_Browser": PAIR, "M_Version": PAIR, "Q_RecaptchaScore": NOISE}
    columns = own | {"FL_4_DO_Block1": PAIR, "SC0": NOISE} | signs | {"Q1_9_TEXT": WRITTEN_IN} | PLAIN
    texts = [f"Signs? - Selected Choice - {name}" if name in signs else f"{name}?" for name in columns]
    chosen = {name: {"choiceId": name[-1]} for name in signs if ids == "choices"}
    row = [json.dumps({"ImportId": "QID1"} | chosen.get(name, {})) for name in columns]
    return columns, [list(columns), texts, *([row] if ids else [])]


def surveymonkey(ticked):
    own = {"Respondent ID": ROW, "Collector ID": NOISE % 2, "Start Date": DAY, "Custom Data 1": PAIR}
    columns = own | boxes("{}", ticked) | {"other": WRITTEN_IN} | PLAIN
    first = [*own, "Signs?", "", "", "", *PLAIN]
    return columns, [
        first,
        [""] * 4 + [*SIGNS, "Other (please specify)", "Response", "Open-Ended Response", ""],
    ]


def one_header(columns):
    return columns | PLAIN, [[name.strip() for name in columns | PLAIN]]


LIME = {"id": ROW, "submitdate": DAY, "lastpage": NOISE % 3, "startlanguage": PAIR, "seed": NOISE}
LIME_TEXTS = dict(
    zip(["Response ID", "Date submitted", "Last page", "Start language", "Seed"], LIME.values(), strict=True)
)
KOBO = {"start": DAY, "deviceid": PAIR, "_id": ROW, "_uuid": ROW, "__version__": PAIR, "_gps_latitude": NOISE}
CENTRAL = {"SubmissionDate": DAY, "meta-instanceID": ROW, "SubmitterID": NOISE % 3, "Edits": NOISE % 2}
GOOGLE = {"Timestamp": DAY, "Total score": [f"{n % 4}.00 / 3" for n in NOISE], "tired [Score]": PAIR}
LABELS = {"Study ID": ROW, "Event Name": PAIR, "Complete?": PAIR, "Complete? ": PAIR}
NAMES = ["cough", "pain", "rash"]
EXPORTS = {
    "Qualtrics codes": qualtrics({"Q1": listed(["1", "2", "3"], ",")}, "ids"),
    "Qualtrics words": qualtrics({"Q1": listed(SIGNS, ",")}),
    "Qualtrics split": qualtrics(boxes("Q1_{}", "123", "1")),
    "Qualtrics split with zeros": qualtrics(boxes("Q1_{}", "123", "1", "0"), "choices"),
    "SurveyMonkey words": surveymonkey(SIGNS),
    "SurveyMonkey numbers": surveymonkey("123"),
    "Google form": one_header(GOOGLE | {"Signs?": listed(SIGNS, ";")}),
    "Google sheet": one_header(GOOGLE | {"Signs?": listed(SIGNS, ", ")}),
    "LimeSurvey codes": one_header(
        LIME | boxes("S[SQ00{}]", "123", "Y") | {"S[other]": WRITTEN_IN, "groupTime7": NOISE, "STime": NOISE}
    ),
    "LimeSurvey texts": one_header(
        LIME_TEXTS | boxes("Signs? [{}]", SIGNS, "Yes", "No") | {"Total time": NOISE, "Group time: A": NOISE}
    ),
    "LimeSurvey both, in German": one_header(
        {f"{code}. Text": cells for code, cells in LIME.items()}
        | boxes("S[SQ{0}]. Zeichen? [Nr {0}]", "123", "Ja", "Nein")
    ),
    "Kobo both": one_header(KOBO | {"g/s": listed(NAMES, " ")} | boxes("g/s/{}", NAMES, "1", "0")),
    "Kobo labels": one_header(KOBO | {"S?": listed(SIGNS, " ")} | boxes("S?/{}", SIGNS, "1", "0")),
    "Kobo separate": one_header(KOBO | boxes("s/{}", NAMES, "1", "0")),
    "ODK Central": one_header(CENTRAL | {"g-s": listed(NAMES, " ")}),
    "REDCap raw": one_header(
        {"sid": ROW, "redcap_data_access_group": PAIR} | boxes("s___{}", "123", "1", "0")
    ),
    "REDCap labels": one_header(LABELS | boxes("Signs? (choice={})", SIGNS, "Checked", "Unchecked")),
    "REDCap choices": one_header(LABELS | boxes("Signs? (choice={})", SIGNS)),
}


def export(name, path, rows=slice(None), separator=","):
    columns, header = EXPORTS[name]
    return written(path, *header, *list(zip(*columns.values(), strict=True))[rows], separator=separator)


def check(survey):
    signs, *others = survey.names
    assert others == ["tired", "age"]
    np.testing.assert_array_equal(ticks(survey, signs), TICKS)
    assert survey.y.tolist() == ILL.astype(bool).tolist() and survey.groups is None
    assert [note.text for note in survey.notes if note.warning] == []


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_its_questions_and_nothing_else(name, separator, tmp_path):
    check(load_survey(export(name, tmp_path / "export.csv", separator=separator), "ill"))


@pytest.mark.parametrize("case", [str.upper, str.lower])
@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_saved_again_with_a_title_and_other_letters(name, case, tmp_path):
    columns, (names, *more) = EXPORTS[name]
    rows = [["Wave 2"], [], list(map(case, names)), [], *more, *zip(*columns.values(), strict=True)]
    survey = load_survey(written(tmp_path / "export.csv", *rows), "ill")
    assert list(map(str.lower, survey.names[1:])) == ["tired", "age"]
    np.testing.assert_array_equal(ticks(survey, survey.names[0]), TICKS)


@pytest.mark.parametrize("name", EXPORTS)
def test_a_few_new_people_and_an_inspected_codebook_read_as_the_study_did(name, tmp_path):
    found = inspect_table(path := export(name, tmp_path / "export.csv"), "ill")
    encoder = Encoder.from_dict(Encoder.fit(found.survey).to_dict())
    for rows in (slice(0, 1), slice(3, 6)):
        new = encoder.read(export(name, tmp_path / "new.csv", rows))
        np.testing.assert_array_equal(new.matrix, encoder.matrix(found.survey)[rows])
        assert [note.text for note in new.notes if note.warning] == []
    again = load_survey(path, "ill", Reading(codebook=found.codebook()))
    assert again.fingerprint() == found.survey.fingerprint()
    assert [note.text for note in again.notes if note.warning] == []


@pytest.mark.parametrize(
    ("study", "new"),
    [
        ("Google form", "Google sheet"),
        ("Qualtrics codes", "Qualtrics split"),
        ("Qualtrics split", "Qualtrics codes"),
    ],
)
def test_new_people_may_come_in_another_layout(study, new, tmp_path):
    survey = load_survey(export(study, tmp_path / "study.csv"), "ill")
    encoder = Encoder.fit(survey)
    np.testing.assert_array_equal(
        encoder.read(export(new, tmp_path / "new.csv")).matrix, encoder.matrix(survey)
    )


@pytest.mark.parametrize(
    "columns",
    [
        {"StartDate": DAY, "ResponseId": ROW, "Duration__in_seconds_": NOISE, "T_First_Click": NOISE}
        | {"M_Operating_System": PAIR}
        | boxes("Q1_{}", "123", 1, np.nan),
        {"respondent_id": ROW, "collector_id": NOISE % 2, "custom_1": PAIR}
        | boxes("q0001_000{}", "123", 1, np.nan),
        LIME | boxes("S_SQ00{}", "123", 1, np.nan),
        {"X_uuid": ROW, "X__version__": PAIR, "s": listed(NAMES, " ")} | boxes("s_{}", NAMES, 1, 0),
    ],
)
def test_the_spellings_of_spss(columns, tmp_path):
    pyreadstat.write_sav(pd.DataFrame(columns | PLAIN), str(path := tmp_path / "export.sav"))
    check(load_survey(path, "ill"))


def test_the_oldest_qualtrics_exports_name_their_own_columns_in_the_second_row(tmp_path):
    head = [
        ["V1", "V2", "V3", "Q1", "Q2_1", "Q3"],
        ["ResponseID", "Status", "StartDate", "Age?", "Timing-Page Submit", "Ill?"],
    ]
    rows = zip(ROW, [1, *[0] * (N - 1)], DAY, AGE, NOISE, ILL, strict=True)
    survey = load_survey(written(tmp_path / "old.csv", *head, *rows), "Q3")
    assert ([item.label for item in survey.items], len(survey.y)) == (["Age?"], N - 1)


@pytest.mark.parametrize(
    "marks",
    [
        {"StartDate": DAY, "ResponseId": ROW, "Status": [1, 8, 2, 16, *[0] * (N - 4)]},
        {
            "StartDate": DAY,
            "ResponseId": ROW,
            "Status": ["Survey Preview", "Spam", "Survey Test", *["IP Address"] * (N - 3)],
        },
        {"_uuid": ROW, "_validation_status": ["Not Approved"] * 3 + ["Approved"] * (N - 3)},
    ],
)
def test_previews_and_spam_are_not_people_but_keep_their_row_when_scored(marks):
    frame = pd.DataFrame(marks | PLAIN)
    survey = load_survey(frame, "ill")
    assert survey.rows.tolist() == list(range(3, N))
    assert "Dropped 3 rows marked as a preview" in noted(survey, "rows dropped")
    assert len(Encoder.fit(survey).read(frame).matrix) == N


def test_a_surveymonkey_grid_is_a_question_for_each_row(tmp_path):
    head = [["Respondent ID", "How often?", "", "", "", "", "", "Ill?"], ["", *"abcdef", "Response"]]
    rows = [[i, *RNG.choice(["Never", "Sometimes", "Often"], 6), i % 2] for i in range(N)]
    survey = load_survey(written(tmp_path / "grid.csv", ["My survey"], *head, *rows), "Ill?")
    assert (layout(survey), len(survey.y)) == ({f"How often? - {row}": "ordinal" for row in "abcdef"}, N)


def test_columns_that_only_look_like_a_platforms_stay_questions(tmp_path):
    own = {"StartDate": DAY, "ResponseId": ROW}
    asked = {"SC1": TIRED, "what_do_you_eat": PAIR, "app_Version": PAIR} | boxes("Q4_{}", "123", 1, 0)
    assert load_survey(pd.DataFrame(own | asked | {"ill": ILL}), "ill").names == tuple(asked)
    asked = {"status": PAIR, "seed": TIRED, "start": AGE, "course_complete": NOISE % 2} | boxes(
        "a/{}", "123", 1, 0
    )
    assert load_survey(pd.DataFrame(asked | {"ill": ILL}), "ill").names == tuple(asked)
    grouped = boxes("g/{}", "123", 1, 0) | {"g/age": AGE}
    assert load_survey(pd.DataFrame(KOBO | grouped | {"ill": ILL}), "ill").names == tuple(grouped)
    trial = [["arm", "week 1", "week 2"], *[["a", "Response", "Response"], ["b", "None", "Response"]] * 3]
    assert len(read_table(written(tmp_path / "trial.csv", *trial)).frame) == 6


@pytest.mark.parametrize(
    "answers",
    [
        ["Yes, often", "Yes, rarely", "No, never", "No"],
        ["White, non-Hispanic", "Black, non-Hispanic", "Hispanic"],
        ["very good", "good", "very poor", "poor"],
        ["Boston, MA", "Salem, MA", "Salem, OR"],
    ],
)
def test_single_answers_with_separators_are_no_lists(answers):
    survey = load_survey(pd.DataFrame(KOBO | {"q": RNG.choice(answers, N), "ill": ILL}), "ill")
    assert set(survey.items[0].levels) == set(answers)


def test_a_codebook_says_whether_cells_are_lists():
    frame = pd.DataFrame({"q": listed(NAMES, " "), "r": listed(NAMES, ";"), "ill": ILL})
    codebook = pd.DataFrame({"item": ["q", "r"], "type": ["multiple", "nominal"]})
    assert layout(load_survey(frame, "ill", Reading(codebook=codebook))) == {"q": NAMES, "r": "nominal"}
    assert load_survey(frame, "ill", Reading(exclude=["r"])).names == ("q",)


def test_questions_of_another_event_are_named():
    rows = [
        [
            i // 2,
            ["baseline", "year_1"][i % 2],
            *([TIRED[i], None, None] if i % 2 == 0 else [None, AGE[i], i // 2 % 2]),
        ]
        for i in range(N)
    ]
    survey = load_survey(pd.DataFrame(rows, columns=["study_id", "redcap_event_name", *PLAIN]), "ill")
    assert "tired: set aside, as answered only on the rows of the event baseline" in noted(
        survey, "on other rows"
    )


class Invented(Platform):
    def entries(self, columns):
        return {"seed": Entry(type="metadata")} if "seed" in columns else {}

    def header(self, columns, rows):
        if rows and rows[0][0] == "Seed":
            labels = {name: Entry(label=cell) for name, cell in zip(columns, rows[0], strict=True)}
            return Header(1, labels, Note("invented", "Read as an Invented export."), comma_lists=True)

    def dictionary(self, header, rows, columns):
        if header[0] == "invented_field":
            return {name: Entry(wording=text) for name, text in rows}, []


def test_a_listed_platform_reads_its_columns_header_and_dictionary(tmp_path, monkeypatch):
    monkeypatch.setattr(platforms, "PLATFORMS", (*platforms.PLATFORMS, Invented()))
    rows = "".join(f"{i % 3};{'1,3' if i < 5 else '2,3'};{i % 2}\n" for i in range(10))
    (path := tmp_path / "export.csv").write_text("seed;pets;y\nSeed;Pets;Ill\n" + rows)
    dictionary = pd.DataFrame({"invented_field": ["pets"], "text": ["Which pets?"]})

    survey = load_survey(path, "y", Reading(codebook=dictionary))

    [item] = survey.items
    assert (item.label, item.wording, item.levels) == ("Pets", "Which pets?", ("1,3", "2,3"))
    assert survey.set_aside["seed"] == "the survey platform's own record"
    assert len(survey.y) == 10 and "invented" in [note.kind for note in survey.notes]
