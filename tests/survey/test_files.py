"""Every format, and files as people save them, give the clean table's survey."""

import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlwt

from mcbpso_jax.errors import InputError
from mcbpso_jax.survey import Encoder, Reading, csv_bytes, load_survey, read_table
from mcbpso_jax.survey.files import limits
from tests.survey.samples import CASES, answers, item, noted, people

FRAME = people()
TEXT = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = TEXT.splitlines()
CLEAN = load_survey(FRAME, "sick")


def write_arff(frame, path):
    kinds = {
        name: "numeric"
        if column.dtype.kind in "if"
        else "{" + ",".join(f"'{v}'" for v in column.unique()) + "}"
        for name, column in frame.items()
    }
    head = "@relation r\n" + "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
    rows = frame.to_csv(index=False, header=False, quotechar="'", quoting=csv.QUOTE_NONNUMERIC)
    path.write_text(f"{head}@data\n" + rows.replace("''", "?"), encoding="utf-8")


def write_xls(frame, path):
    sheet = (workbook := xlwt.Workbook()).add_sheet("Data")
    for i, row in enumerate([list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy()]):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    workbook.save(path)


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "CSV": lambda frame, path: frame.to_csv(path),
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "tsv.gz": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "ods": lambda frame, path: frame.to_excel(path, index=False, engine="odf"),
    "xls": write_xls,
    "parquet": lambda frame, path: frame.astype({"change": "float32", "region": "category"}).to_parquet(path),
    "sav": lambda frame, path: pyreadstat.write_sav(frame, str(path)),
    "zsav": lambda frame, path: pyreadstat.write_sav(frame, str(path), compress=True),
    "dta": lambda frame, path: frame.astype({"change": "float32"}).to_stata(
        path, write_index=False, version=118
    ),
    "xpt": lambda frame, path: pyreadstat.write_xport(frame, str(path)),
    "arff": write_arff,
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_gives_the_same_survey_and_scores(suffix, tmp_path):
    path = tmp_path / f"table.{suffix}"
    WRITERS[suffix](FRAME, path)
    survey, encoder = load_survey(path, "sick"), Encoder.fit(CLEAN)
    assert answers(survey, "region") == list(FRAME.region)
    assert survey.fingerprint() == CLEAN.fingerprint()
    np.testing.assert_array_equal(encoder.read(path).matrix, encoder.matrix(CLEAN))


SAVED = {
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "semicolons": FRAME.to_csv(index=False, sep=";"),
    "sep line": "sep=|\n" + FRAME.to_csv(index=False, sep="|"),
    "byte-order mark": "\ufeff" + TEXT,
    "windows": TEXT.replace("\n", "\r\n"),
    "old mac": TEXT.replace("\n", "\r"),
    "stray spaces": TEXT.replace(",", " , \t"),
    "spellings": TEXT.replace("Yes", "yes", 3).replace("Often", "OFTEN.", 1).replace("ü", "u\u0308", 2),
    "blank marks": FRAME.to_csv(index=False, na_rep="NA"),
    "empty rows": "\n".join([HEADER, ROWS[0], "", "  ", ",,,,,,", *ROWS[1:], ",,,,,,", ""]),
    "title": "Survey of 2024, wave 2\nExported by,Ann\n\n" + TEXT,
    "title with a comma": "Survey, a, b, c, d\n" + TEXT,
    "title as wide as the table": "Survey, a, b, c, d, e, f\n\n" + TEXT,
    "spaces round quotes": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL).replace(",", " , "),
    "padded title": "Survey,,,,,,\n,,,,,,\n" + TEXT,
    "trailing separator": TEXT.replace("\n", ",\n"),
    "all quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
}


@pytest.mark.parametrize("how", SAVED)
def test_files_as_people_save_them(how, tmp_path):
    path = tmp_path / "table.csv"
    path.write_bytes(SAVED[how].encode())
    assert load_survey(path, "SICK").fingerprint() == CLEAN.fingerprint()


def test_commas_in_names_and_numbers_do_not_outvote_semicolons(tmp_path):
    (path := tmp_path / "t.csv").write_text("w, kg;h, cm;y\n1,5;2,5;1\n")
    assert read_table(path).frame.to_dict("list") == {"w, kg": [1.5], "h, cm": [2.5], "y": [1]}


REFUSED = {
    "is empty": "",
    "no rows": HEADER,
    "Line 3 has 3 fields": "\n".join([HEADER, ROWS[0], "1,2,3", *ROWS[1:]]),
    "Line 3 has 8 fields": "\n".join([HEADER, ROWS[0], ROWS[1] + ",9", *ROWS[2:]]),
    "Line 2 .* quotation mark": "\n".join([HEADER, '"' + ROWS[0], *ROWS[1:]]),
    "Line 62 .* totals": TEXT + "Total,1,,,,,20\n",
    "Line 62 repeats the header": TEXT + TEXT,
    "Line 2 .* units": "\n".join([HEADER, "years,kg,,,,-,-", *ROWS]),
    "two columns 'age'": TEXT.replace("change", "age"),
    "Column 2 has values but no name": TEXT.replace("change", ""),
    "'1.200' in column a.* thousands": "a;b;sick\n1.200;1,5;0\n300;2;1\n",
    "'1,200' in column a.* thousands": "a\tsick\n1,200\t0\n300\t1\n",
    "age holds numbers, but also '1,200'": "\n".join([HEADER, '"1,200",1,No,Never,None,,0', *ROWS]),
    "change holds numbers, but also 'inf'": "\n".join([HEADER, "20,inf,No,Never,None,,0", *ROWS]),
}


@pytest.mark.parametrize("message", REFUSED)
def test_doubtful_files_are_refused_with_the_cause(message, tmp_path):
    path = tmp_path / "table.csv"
    path.write_text(REFUSED[message], encoding="utf-8")
    with pytest.raises(InputError, match=message):
        load_survey(path, "sick")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_encoding_is_stated_and_never_guessed(encoding, tmp_path):
    path = tmp_path / "table.csv"
    path.write_bytes(TEXT.encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        read_table(path)
    assert answers(load_survey(path, "sick", Reading(encoding=encoding)), "region") == list(FRAME.region)


@pytest.mark.parametrize("encoding", ["latin-1", "L1", "iso8859_15", "windows-1252", "1252"])
def test_every_format_takes_pythons_names_for_an_encoding(encoding):
    assert "café" in set(read_table(CASES / "sav-bad-byte" / "end.sav", encoding).frame["a"])
    with pytest.raises(InputError, match="There is no encoding 'western'"):
        read_table(CASES / "sav-bad-byte" / "end.sav", "western")


@pytest.mark.parametrize(
    "suffix", ["xlsx", "parquet", "sav", "dta", "sas7bdat", "xpt", "arff", "csv.gz", "xls"]
)
def test_a_damaged_file_is_bad_input(suffix, tmp_path):
    path = tmp_path / f"table.{suffix}"
    path.write_text(TEXT, encoding="utf-8")
    with pytest.raises(InputError):
        read_table(path)


def test_sheets_titles_and_empty_rows_in_a_workbook(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["About this export"])
    sheet = workbook.create_sheet("Data")
    rows = FRAME.astype(object).where(FRAME.notna(), None).to_numpy().tolist()
    for row in (["Survey"], [], list(FRAME), rows[0], [], *rows[1:]):
        sheet.append(row)
    workbook.save(path := tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="Use --sheet for another: Data"):
        load_survey(path, "sick")
    for name in ("Data", "2"):
        table = read_table(path, sheet=name)
        assert len(table.frame) == len(FRAME)
        assert load_survey(table, "sick").fingerprint() == CLEAN.fingerprint()


def test_a_point_in_a_number_stored_as_text_needs_a_witness(tmp_path):
    pd.DataFrame({"a": ["1.200", "300"], "b": [1.025, 2.5]}).to_excel(
        path := tmp_path / "t.xlsx", index=False
    )
    with pytest.raises(InputError, match=r"Row 2 has '1\.200' stored as text"):
        read_table(path)
    pd.DataFrame({"a": ["1.200", "0.5"], "b": [1.025, 2]}).to_excel(path, index=False)
    assert read_table(path).frame.to_dict("list") == {"a": [1.2, 0.5], "b": [1.025, 2]}


def test_spss_metadata_is_a_codebook(tmp_path):
    frame = pd.DataFrame(
        {"q": [1, 2, 3, 9, 8], "job": [1, 2, 3, 1, 2], "kg": [60, 70.5, 995, 80, 999], "y": [1, 2, 1, 2, 1]}
    )
    pyreadstat.write_sav(
        frame,
        str(path := tmp_path / "labelled.sav"),
        column_labels={"q": "How often?"},
        variable_value_labels={
            "q": {1: "Never", 2: "Always", 3: "Sometimes", 8: "Don't know", 9: "Refused"},
            "job": {1: "Other", 2: "Other", 3: "Farmer"},
            "y": {1: "Yes", 2: "No"},
        },
        missing_ranges={"q": [9], "kg": [{"lo": 990, "hi": 999}]},
    )
    survey = load_survey(path, "y")
    q = item(survey, "q")
    assert (q.label, q.type, q.levels, q.off_scale) == ("How often?", "ordinal", ("1", "3", "2"), ("8",))
    assert answers(survey, "q") == ["1", "2", "3", None, "8"]
    assert answers(survey, "job") == ["1", "2", "3", "1", "2"]
    assert answers(survey, "kg") == [60, 70.5, None, 80, None]
    assert survey.y.tolist() == [True, False, True, False, True]


def test_arff_repairs_are_reported(tmp_path):
    head = "@relation r\n@attribute a numeric\n@attribute b {x,'y, z'}\n@attribute c {no,yes}\n@data\n"
    (path := tmp_path / "t.arff").write_text(head + "1,\tx,no\n2,'y, z',yes,\n% note\n3,,x,no\n?,?,yes\n")
    survey = load_survey(path, "c")
    assert answers(survey, "a") == [1, 2, 3, None]
    assert answers(survey, "b") == ["x", "y, z", "x", None]
    assert "tabs on 1 line: 6" in noted(survey, "repair")
    assert "commas on 2 lines: 7, 9" in noted(survey, "repair")


@pytest.mark.parametrize("ids", ['"{""ImportId"":""startDate""}",x,x,x,x\n', ""])
def test_qualtrics_header_rows(ids, tmp_path):
    head = "StartDate,ResponseId,Progress,Q1,Q2\nStart Date,Response ID,Progress,How old?,Ill?\n"
    rows = "".join(f"2024-01-0{i} 10:00,R_{i},{i}0,{20 + i},{i % 2}\n" for i in range(1, 6))
    (path := tmp_path / "export.csv").write_text(head + ids + rows)
    survey = load_survey(path, "Q2")
    assert [(i.name, i.wording) for i in survey.items] == [("Q1", "How old?")]
    assert answers(survey, "Q1") == [21, 22, 23, 24, 25]


def test_identifiers_keep_their_spelling_and_blank_forms_their_row(tmp_path):
    (path := tmp_path / "t.csv").write_text("a,b,c\n007,12,12345678901234567891\n,,\n010,13,1\n")
    table = read_table(path)
    assert [table.text(name).tolist() for name in "abc"] == [
        ["007", "", "010"],
        ["12", "", "13"],
        ["12345678901234567891", "", "1"],
    ]


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
@pytest.mark.parametrize("suffix", ["csv", "parquet", "sav"])
def test_limits(limit, suffix, tmp_path, monkeypatch):
    WRITERS[suffix](FRAME, path := tmp_path / f"table.{suffix}")
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(InputError, match=f"more than 5 {limit[4:].lower()}"):
        read_table(path)


def test_written_text_cannot_become_a_formula(tmp_path):
    texts = ["=1+1", "+x", "-x", "@SUM(A1)", " =x", "a\r=b", "-1.5", "plain"]
    (path := tmp_path / "out.csv").write_bytes(csv_bytes(pd.DataFrame({"=name": texts, "n": -1})))
    rows = list(csv.reader(io.StringIO(path.read_bytes().decode(), newline="")))
    assert [row[0] for row in rows] == ["'=name", *(f"'{text}" for text in texts[:5]), *texts[5:]]
    assert rows[1][1] == "-1"
    assert [file.name for file in tmp_path.iterdir()] == ["out.csv"]


@pytest.mark.parametrize(("below", "rows"), [(",\n", 3), (",\n\n", 3), (",\n,\n,\n", 2)])
def test_a_blank_last_form_is_a_person_but_unused_sheet_rows_are_not(tmp_path, below, rows):
    (tmp_path / "forms.csv").write_text("a,b\n1,2\n3,4\n" + below)
    assert len(read_table(tmp_path / "forms.csv").frame) == rows
