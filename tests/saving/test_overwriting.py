"""What a command may replace, and what it may not."""

import shutil

import pytest

from mcbpso_jax import InputError, export_form, load_result
from tests.saving.folders import SELECT, contents


@pytest.mark.parametrize("spelling", ["{}", "absent/../{}", "symbolic.csv", "hard.csv", "linked/{}"])
@pytest.mark.parametrize(
    ("line", "victim"),
    [
        ("inspect survey.csv --overwrite", "survey.csv"),
        ("inspect survey.csv --codebook codebook.csv --overwrite", "codebook.csv"),
        ("predict guided survey.csv", "survey.csv"),
        ("predict guided survey.csv", "guided/result.json"),
        ("validate guided survey.csv --recalibrate", "survey.csv"),
        ("validate guided survey.csv --codebook costs.csv --codebook codebook.csv", "codebook.csv"),
        ("validate guided survey.csv", "guided/forms-60718b7108fd.npz"),
        ("rules multiswarm survey.csv", "survey.csv"),
        ("price guided --costs costs.csv", "costs.csv"),
        ("price survey.csv --costs costs.csv", "survey.csv"),
    ],
)
def test_no_output_replaces_an_input(here, mcbpso, line, victim, spelling):
    (here / "symbolic.csv").symlink_to(victim)
    (here / "hard.csv").hardlink_to(victim)
    (here / "linked").symlink_to(".")
    before = contents(here)
    status, err = mcbpso(f"{line} --out {spelling.format(victim)}")
    assert status == 2 and ("is the input file" in err or "part of the saved result" in err)
    assert contents(here) == before


@pytest.mark.parametrize(
    ("line", "source", "place"),
    [
        (f"{SELECT} --out guided --overwrite --costs", "costs.csv", "guided/front.csv"),
        (f"{SELECT} --out guided --overwrite --codebook", "codebook.csv", "guided/export/redcap-S1.csv"),
        ("export guided survey.csv --form S1 --codebook", "codebook.csv", "guided/export/redcap-S1.csv"),
        ("export paper --out cards", "survey.csv", "cards/redcap-S1.csv"),
        ("export paper", "survey.csv", "paper/front.csv"),
        ("evaluate paper --items age", "survey.csv", "paper/front.csv"),
        ("validate paper --recalibrate", "survey.csv", "paper/front.csv"),
    ],
)
def test_an_input_where_a_command_writes_is_kept(here, mcbpso, line, source, place):
    (here / place).parent.mkdir(exist_ok=True)
    shutil.copy(source, place)
    before = contents(here)
    status, err = mcbpso(f"{line} {place}")
    assert status == 2 and "is the input file" in err
    assert contents(here) == before


@pytest.mark.parametrize("record", [None, "damaged"])
def test_a_new_study_takes_the_old_ones_exports_with_it_and_leaves_the_users_files(here, mcbpso, record):
    assert mcbpso("export guided survey.csv --form S1")[0] == 0
    assert mcbpso("validate guided survey.csv --form S1 --recalibrate")[0] == 0
    assert record or mcbpso("export guided survey.csv --form R2")[0] == 0
    exports, theirs = here / "guided" / "export", {"notes-S1.txt", "redcap-V2.csv", "scorecard-S1-ward.html"}
    assert len(contents(exports)) == (2 if record else 4)
    for name in theirs:
        (exports / name).write_text("mine")
    if record:
        (here / "guided" / "result.json").write_text(record)
    assert mcbpso(f"{SELECT} --out guided --overwrite")[0] == 0
    assert set(contents(exports)) == theirs


def test_exports_outlast_a_replaced_result_only_if_they_are_the_new_ones(here):
    result, exports = load_result("paper"), here / "guided" / "export"
    export_form(load_result("guided"), "survey.csv", exports, form="S1")
    assert export_form(result, "survey.csv", "elsewhere").form == "S1"
    result.save("guided", overwrite=True)
    assert contents(exports) == {}
    export_form(result, "survey.csv", here / "multiswarm" / "export")
    result.save("multiswarm", overwrite=True)
    assert contents(here / "multiswarm" / "export") == contents(here / "elsewhere") != {}


def test_exporting_changes_neither_an_earlier_record_nor_the_codebook(here):
    result = load_result("paper")
    earlier, copy = result.contents, result.record
    assert export_form(result, "survey.csv", "cards").form == export_form(result, "survey.csv", "cards").form
    assert len(earlier.front) == len(copy["front"]) == len(result.contents.front) - 1
    with pytest.raises(InputError, match="is the input file"):
        export_form(result, "survey.csv", "cards", codebook=["cards/redcap-S1.csv"])
