"""The report in Chromium and Firefox, used as a reader would use it."""

import io
import re
import shlex
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from mcbpso_jax import add_cutoff, cli, evaluate, export_form, load_result, validate
from mcbpso_jax.cli import runtime
from mcbpso_jax.outcomes.screening.cautions import warnings_for
from mcbpso_jax.outcomes.screening.words import per_thousand
from mcbpso_jax.report import render_report
from mcbpso_jax.report.charts import svg
from mcbpso_jax.report.charts.chart import Axis, Chart, Polyline
from tests.report import browsers
from tests.report.studies import HOSTILE, ITEMS, TABLE, people, study

# A figure with its interval, on the page or on the command line.
FIGURE = re.compile(r"(\S+) \((\S+) to (\S+)\)")


@pytest.fixture(scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)])
def launched(request, tmp_path_factory):
    with getattr(browsers, request.param)(tmp_path_factory.mktemp("downloads")) as browser:
        yield browser


@pytest.fixture
def browser(launched):
    launched.problems.clear()
    yield launched
    assert launched.problems == []


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A folder for each study. The guided one has an added form of every kind."""
    folder, result = tmp_path_factory.mktemp("pages"), study("guided")
    export_form(result, TABLE, folder / "guided" / "export", form=evaluate(result, TABLE, ITEMS))
    validate(result, people(600, 4), form="E1", recalibrate=True)
    add_cutoff(result, 0.95, "F2")
    export_form(result, TABLE, folder / "elsewhere", form="S1", stop_early=True)
    result.save(folder / "guided")
    for name in ("within", "paper", "multiswarm"):
        study(name).save(folder / name)
    return folder


def address(folder, choice="", name="guided"):
    return f"{(folder / name / 'report.html').as_uri()}#{choice}"


def numbers(text):
    """Each figure with its interval, as it is spelled. A terminal has a hyphen for the minus sign."""
    return [
        parts
        for parts in FIGURE.findall(text.replace("−", "-"))
        if re.fullmatch(r"[-+<>\d.%]+", "".join(parts))
    ]


def assert_same(shown, printed):
    assert shown == printed != []


@pytest.mark.parametrize(("name", "along"), [("guided", 0.2), ("guided", 0.9), ("within", 0.8)])
def test_the_command_shown_prints_the_numbers_shown(
    browser, folder, name, along, tmp_path, monkeypatch, capsys
):
    browser.open(address(folder, name=name))
    browser.click("#front [data-form=F2] td")
    browser.click("#sensitivity", along)
    command = browser.text(".saving code")
    assert re.fullmatch(r"mcbpso cutoff DIR --min-sensitivity 0\.\d+ --form F2", command)
    copy = shutil.copytree(folder / name, tmp_path / "copy")
    monkeypatch.setattr(runtime, "start", lambda devices=None: None)
    monkeypatch.setattr(sys, "argv", [str(copy) if word == "DIR" else word for word in shlex.split(command)])
    with pytest.raises(SystemExit, match="0"):
        cli.main()
    output = "".join(capsys.readouterr())
    lines = output.splitlines()

    def printed(start, after=""):
        rest = lines[next(i for i, line in enumerate(lines) if line.startswith(after)) :]
        return numbers(next(line for line in rest if line.startswith(start)))

    measures = browser.rows("table.measures tbody")
    for title, own, *_ in measures[:9]:
        assert_same(numbers(own), printed(title, "From the outer folds")[:1])
    for level, *cells in (row for row in browser.rows("table.subgroups tbody") if len(row) > 1):
        assert_same(numbers(" ".join(cells)), printed(level.removesuffix("clearly below").strip(), "By "))
    for kind, heading in (("versus", "Against the screen"), ("within", "With a cut-off for each")):
        rows = browser.rows(f"table.{kind} tbody")
        assert len(rows) == (5 if name == "within" else 0)
        for title, *cells in rows:
            assert_same(numbers(" ".join(cells)), printed(title, heading))
    on_page = re.findall(r"score > (\S+)", browser.text(".formula").replace("−", "-"))
    assert on_page[-1] == re.search(r"score above (\S+)", output)[1]
    assert all(cut in output for cut in on_page)

    result = load_result(copy)
    added = result.contents.front[-1]
    notes = warnings_for(added.estimate, added.asked, result.contents.data.labels)
    assert all(note.text in " ".join(output.split()) for note in notes)
    warnings = [text for text in browser.texts(".pane .warnings p") if "The form misses" in text]
    assert warnings == [f"Warning. {note.text}" for note in notes]
    counts = per_thousand(added.estimate)
    assert "refers {referred} of 1,000, finds {found}, misses {missed}".format(**counts) in browser.text(
        "#controls"
    )

    # The script has moved each mark to where Python draws it for the saved form.
    marks = (
        "() => [...document.querySelectorAll('.pane [data-live], [data-fate]')].map(m => m.getAttribute('d'))"
    )
    moved = browser.run(marks)
    drawn = render_report(result).partition(f'<details id="form-{added.id}"')[2]
    paths = re.findall(r'<path d="([^"]*)"[^>]* data-(?:live|fate)="(\w+)', drawn)
    assert len(moved) == len(paths) == 10
    for script, (python, mark) in zip(moved, paths, strict=True):
        script, python = ([float(n) for n in re.findall(r"-?[\d.]+", path)] for path in (script, python))
        if mark == "floor":
            script, python = script[::2], python[::2]
        assert script == pytest.approx(python, abs=0.5, rel=0.01), mark


def test_picking_any_form_changes_the_whole_page_and_keeps_the_readers_place(browser, folder):
    result = load_result(folder / "guided")
    browser.open(address(folder))
    assert browser.text("#answer h2").startswith(f"Form {result.recommended}:")
    place = "name => document.querySelector(`#front [data-form=${name}]`).getBoundingClientRect().top"
    for name in ("F1", "E1", "S1", "R1", "C1", "A1"):
        browser.run("name => document.querySelector(`#front [data-form=${name}]`).scrollIntoView()", name)
        before = browser.run(place, name)
        browser.click(f"#front [data-form={name}] td")
        assert browser.run(place, name) == pytest.approx(before, abs=2)
        assert browser.run("() => document.getElementById('controls').getBoundingClientRect().top") == 0
        assert browser.text("#controls .pane").startswith(name)
        assert set(browser.texts(".whose")) == {f"Form {name}"}
        form, member = result.form(name), result.entry(name)
        assert browser.texts(".wording") == [item.wording or item.label for item in form.encoder.items]
        assert len(browser.texts(".terms caption")) == len(form.encoder.leaves)
        assert (member.note or "") in browser.text("#answer")
        notes = warnings_for(member.estimate, member.asked or 0.8, result.contents.data.labels)
        assert all(note.text in browser.text("main") for note in notes)


def test_the_keyboard_alone_makes_a_choice_that_survives_a_link_and_a_reload(browser, folder):
    browser.open(address(folder, "form=F1"))
    browser.press("Tab", "ArrowDown", "Tab", "ArrowDown", "Tab", "ArrowRight", "ArrowRight")
    asked = browser.text("#asked")
    assert 0 < float(asked[:-1]) - 100 * load_result(folder / "guided").entry("F2").estimate.sensitivity < 2.6
    expected = [f"Form {name}, set for a sensitivity of {asked}" for name in ("F2", "F1")]
    assert browser.texts("#equation .whose") == expected
    browser.run("() => document.querySelector('nav [href=\"#equation\"]').focus()")
    browser.press("Enter")
    browser.run("() => new Promise(done => setTimeout(done, 200))")
    browser.reload()
    assert browser.texts("#equation .whose") == expected
    browser.run("() => document.querySelector('#front :checked').focus()")
    browser.press("ArrowDown")
    browser.run("() => document.getElementById('own').focus()")
    browser.press("Enter")
    assert browser.texts("#equation .whose") == ["Form F3", "Form F1"]


def test_an_address_from_another_study_opens_the_recommended_form(browser, folder):
    browser.open(address(folder, "form=F99&beside=constructor&sensitivity=7"))
    assert browser.texts("#equation .whose") == [f"Form {load_result(folder / 'guided').recommended}"]


def test_two_forms_stand_side_by_side(browser, folder):
    result = load_result(folder / "guided")
    browser.open(address(folder, "form=F1"))
    browser.pick("#beside", "E1")
    boxes = (
        "() => [...document.querySelectorAll('[data-file=roc]')].map(e => e.getBoundingClientRect().toJSON())"
    )
    left, right = browser.run(boxes)
    assert left["top"] == right["top"] and left["right"] < right["left"]
    rows = {title: cells for title, *cells in browser.rows("#side-by-side")}
    counts = [per_thousand(result.entry(name).estimate) for name in ("F1", "E1")]
    assert rows["Referred, in 1,000"] == [f"{one['referred']:,}" for one in counts]
    extra = [
        item.label for item in result.form("E1").encoder.items if item.name not in result.form("F1").items
    ]
    assert rows["Only on this form"] == ["none", "; ".join(extra)]


def test_every_figure_has_a_name_and_downloads_as_it_stands(browser, folder):
    browser.open(address(folder, "form=F2&sensitivity=0.9"))
    figures = browser.run("() => [...document.querySelectorAll('figure')].map(figure => figure.dataset.file)")
    assert len(figures) == 9 == len(browser.texts("main svg[role=img]"))
    for figure in figures:
        name, contents = browser.download(f"[data-file={figure}] button")
        drawing = ElementTree.fromstring(contents)
        assert name.startswith(figure) and name.endswith(".svg")
        assert drawing.tag == "{http://www.w3.org/2000/svg}svg" and len(drawing.get("aria-label")) > 20
        if figure == "people":
            assert name == "people-F2-0.9.svg"
            assert browser.texts("[data-file=people] tspan") == [
                part.text for part in drawing.findall(".//{*}tspan")
            ]
        picture = Image.open(io.BytesIO(browser.download(f"[data-file={figure}] button + button")[1]))
        grey = np.asarray(picture.convert("L"))
        assert picture.width == 1760 and 0.005 < (grey < 200).mean() < 0.5


@pytest.mark.parametrize("width", [1100, 360])
def test_a_table_pastes_with_its_brackets_one_row_to_a_line(browser, folder, width):
    browser.open(address(folder), width)
    copied = browser.run(
        "() => (getSelection().selectAllChildren(document.querySelector('.measures')), `${getSelection()}`)"
    )
    row = next(line for line in copied.splitlines() if line.strip().startswith("Specificity"))
    assert [bool(FIGURE.fullmatch(cell.strip())) for cell in row.split("\t")[1:]] == [True] * 3


def test_the_card_is_a_link_away(browser, folder):
    browser.open(address(folder, "form=E1"))
    links = browser.run("() => [...document.querySelectorAll('.saving a')].map(link => link.href)")
    assert sorted(links) == sorted(path.as_uri() for path in (folder / "guided" / "export").iterdir())


@pytest.mark.parametrize(
    "page",
    [
        "guided/report.html#form=E1&beside=S1&sensitivity=0.9",
        "guided/export/scorecard-S1.html",
        *(f"{name}/report.html" for name in ("within", "paper", "multiswarm")),
    ],
)
def test_labels_stay_text_and_nothing_overflows_a_phone(browser, folder, page):
    browser.open(f"{folder.as_uri()}/{page}", width=360)
    browser.run("() => document.querySelectorAll('details').forEach(part => part.open = true)")
    assert browser.run("() => document.documentElement.scrollWidth") <= 360
    assert browser.run("() => [window.hacked ?? null, document.images.length]") == [None, 0]
    if page.startswith("guided"):
        assert HOSTILE in browser.text("body")
        assert "<b>south</b> $x^$" in browser.text("body")


def test_the_printed_page_is_the_choice_without_its_controls(browser, folder):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not installed")
    browser.open(address(folder, "form=F2&sensitivity=0.9"))
    printed = subprocess.run(
        ["pdftotext", "-raw", "-", "-"], input=browser.pdf(), capture_output=True, check=True
    )
    words = "".join(printed.stdout.decode().split())
    # The last cell of the widest table is there only if the table fits the paper.
    for shown in (browser.text(".lede"), browser.text(".saving code"), browser.rows(".subgroups")[-1][-1]):
        assert "".join(shown.split()) in words
    assert not re.search("Reset|PNG|Copy", words)


def test_without_scripts_the_page_reads_the_same_and_has_every_form(browser, folder, tmp_path):
    parts = ".lede, .pane .warnings, .pane table, .formula, .wording"
    browser.open(address(folder))
    with_scripts = browser.texts(parts)
    page = (folder / "guided" / "report.html").read_text("utf-8")
    (tmp_path / "bare.html").write_text(re.sub(r"<script.*?</script>", "", page, flags=re.S), "utf-8")
    browser.open((tmp_path / "bare.html").as_uri())
    assert browser.texts(parts) == with_scripts
    assert browser.texts("#controls, button, input") == []
    browser.click("#form-E1 summary")
    assert len(browser.texts("#form-E1 .wording")) == len(ITEMS)
    assert len(browser.texts("#others > details")) == len(load_result(folder / "guided").forms) - 1


def test_wide_letters_do_not_run_into_the_next_key(browser, tmp_path):
    names = ["glowworm", "WWMM", "DPQ010", "random"]
    chart = Chart(Axis("x", 0, 1), Axis("y", 0, 1), [Polyline([0, 1], [0, 1], label=name) for name in names])
    (tmp_path / "chart.html").write_text(svg.draw(chart, "keys"), "utf-8")
    browser.open((tmp_path / "chart.html").as_uri())
    gaps = browser.run(
        """count => [...document.querySelectorAll('text')].slice(0, count).map(
            text => text.nextElementSibling.getBBox().x - text.getBBox().x - text.getBBox().width)""",
        len(names) - 1,
    )
    assert min(gaps) > 0
