"""The web form in headless Chromium, against `predict`."""

import re

import pandas as pd
import pytest

from tests.report.studies import HOSTILE

VERDICTS = {"1": 1, "0": 0, "undecided": -1, "outside": -1}
LABELS = {"smokes": {"0": "No", "1": "Yes"}, "pain___1": "Chest", "pain___2": "Back"}
UNKNOWN = "Don't know, or prefer not to say"
ON_SCREEN = """() => {
  const box = document.querySelector('#questions:not([hidden]) fieldset:not([hidden])');
  return box && [box.dataset.column, [...box.querySelectorAll('label')].map(label => label.textContent)];
}"""
RESULT = """() => [document.querySelector('.verdict:not([hidden])').dataset.verdict,
  ...['total', 'risk'].map(id => document.getElementById(id).textContent)]"""


@pytest.fixture
def open_form(browser):
    """Opens a form at a phone's width, and fails the test on any script error or request for another file."""
    context, problems = browser.new_context(viewport={"width": 360, "height": 640}), []

    def opened(case):
        page, url = context.new_page(), case.exported.files["web"].as_uri()
        page.on("pageerror", problems.append)
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: request.url == url or problems.append(request.url))
        page.goto(url)
        return page

    yield opened
    context.close()
    assert problems == []


def answer(page, row, column, labels):
    """By keyboard alone, from where the form leaves the focus."""
    press, said = page.keyboard.press, row[column]
    if column == "pain___1":
        for box in ("pain___1", "pain___2"):
            press("Tab")
            if row[box]:
                press("Space")
    elif column in ("age", "Waist/hip", "packs") and said not in ("", "99", "pipe"):
        page.keyboard.insert_text(said)
        press("Enter")
        if "unusual" not in page.text_content("#problem"):
            return
    else:
        wanted = LABELS.get(column, {}).get(said, said)
        press("Tab")
        press("Space")
        for _ in range(labels.index(wanted if wanted in labels else UNKNOWN)):
            press("ArrowDown")
    press("Enter")


def fill_in(page, row):
    """The columns that were put, and the verdict, total and risk that were shown."""
    page.press("#begin", "Enter")
    put = []
    while screen := page.evaluate(ON_SCREEN):
        assert screen[0] not in put
        put.append(screen[0])
        answer(page, row, *screen)
    return put, *page.evaluate(RESULT)


def check_people(page, case, rows):
    walk = case.form.stopping and case.form.walk(case.form.encoder.read(case.rows))
    applied = walk.put if walk else case.form.tally(case.form.encoder.read(case.rows)).applied
    for index in rows:
        put, verdict, total, risk = fill_in(page, case.rows.loc[index])
        expected = case.verdicts.loc[index]
        assert VERDICTS[verdict] == case.flags[index]
        assert (verdict == "outside") == (expected["eligible"] is pd.NA or expected["eligible"] == 0)
        if verdict != "outside":
            items = {
                item.sources[0]
                for item, on in zip(case.form.encoder.items, applied[index], strict=True)
                if on
            }
            assert set(put) - {"site"} == items
            assert int(total) == expected["score"]
            # Age is on record, so it is no question.
            assert not walk or expected["asked"] == len(put) - 1
        if case.flags[index] >= 0 and 0.01 <= expected["risk"] <= 0.95:
            assert int(re.search(r"\d+", risk)[0]) == pytest.approx(100 * expected["risk"], abs=0.55)
        page.press("#again", "Enter")


def test_some_people_get_predicts_questions_total_and_verdict(open_form, case):
    check_people(open_form(case), case, range(198, 206))


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_two_hundred_people_get_predicts_questions_total_and_verdict(open_form, early):
    check_people(open_form(early), early, range(140, 340))


def test_saved_answers_are_a_row_that_predict_reads(open_form, case, tmp_path):
    page = open_form(case)
    hard = case.rows["region"].eq("=east|west") & (pd.Series(case.flags) >= 0)
    for index in (
        (hard & case.rows["packs"].eq("pipe")).idxmax(),
        (hard & case.rows["pain___2"].eq("1")).idxmax(),
    ):
        fill_in(page, case.rows.loc[index])
        with page.expect_download() as download:
            page.click("#save")
        download.value.save_as(tmp_path / "row.csv")
        assert '"=' not in (tmp_path / "row.csv").read_text("utf-8")
        read = case.form.predict(tmp_path / "row.csv")
        assert (read.table.loc[0].tolist(), read.notes) == (case.verdicts.loc[index].tolist(), ())
        page.click("#again")
    assert page.evaluate("[localStorage.length, sessionStorage.length, document.cookie]") == [0, 0, ""]
    assert (
        page.evaluate(
            "[...document.querySelectorAll('input')].some(i => i.checked || i.type == 'text' && i.value)"
        )
        is False
    )


def test_slips_are_queried_and_going_back_changes_the_path(open_form, card):
    page = open_form(card)

    def enter(text):
        page.fill("input[type=text]:visible", text)
        page.get_by_role("button", name="Next").click()
        return page.text_content("#problem")

    page.click("#begin")
    assert "Give an answer" in enter("")
    assert "Enter one number" in enter("40 years")
    assert "Enter one number" in enter("1,200")
    assert enter("19") == ""
    assert page.locator(".verdict:visible").get_attribute("data-verdict") == "outside"
    page.click(".back:visible")
    assert page.input_value("input[type=text]:visible") == "19"
    enter("40")
    assert "85 is outside" in enter("85") and "85 is outside" in enter("85")
    assert "unusual" in enter("1.6")
    assert enter("0,85") == ""
    for smokes, then in (("Yes", "packs"), ("No", "region")):
        page.get_by_role("group", name="Do you smoke?").get_by_role("radio", name=smokes, exact=True).check()
        page.keyboard.press("Enter")
        assert page.evaluate(ON_SCREEN)[0] == then
        page.click(".back:visible")


def test_text_stays_text_every_control_has_a_name_and_nothing_overflows(open_form, card):
    page = open_form(card)
    page.click("#begin")
    page.evaluate(
        "document.querySelectorAll('[hidden], details').forEach(e => { e.hidden = false; e.open = true })"
    )
    assert page.evaluate("[document.documentElement.scrollWidth, window.hacked]") == [360, None]
    assert page.get_by_role("group", name=HOSTILE).get_by_role("radio", name="<b>south</b> $x^$").count() == 1
    controls = re.findall(
        r"- '?(?:textbox|radio|checkbox|button|progressbar)(.*)", page.locator("main").aria_snapshot()
    )
    assert len(controls) == page.locator("input, button, progress").count()
    assert all(rest.startswith(' "') for rest in controls)


def test_each_person_starts_from_an_empty_form(open_form, card):
    page = open_form(card)
    fill_in(page, card.rows.loc[300])
    while page.locator(".back:visible").count():
        page.click(".back:visible")
    page.click("#begin")
    assert not page.evaluate(
        "[...document.querySelectorAll('input')].some(i => i.checked || i.type == 'text' && i.value)"
    )


def test_an_impossible_number_is_queried_as_it_is_typed_and_gets_no_verdict(open_form, card):
    page = open_form(card)
    page.click("#begin")
    page.keyboard.type("4")
    assert page.text_content("#problem") == ""
    page.wait_for_function("() => document.querySelector('#problem').textContent.includes('4 is outside')")
    page.keyboard.type("5")
    assert page.text_content("#problem") == ""
    page.keyboard.type("0")
    assert "450 is outside" in page.text_content("#problem")
    page.reload()
    assert fill_in(page, card.rows.loc[300].to_dict() | {"age": "450"})[1] == "undecided"
