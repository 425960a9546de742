import os
import shutil
from copy import deepcopy
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from mcbpso_jax import Settings, evaluate, export_form, load_result, run_study
from mcbpso_jax.formats import FORMATS
from mcbpso_jax.survey import Reading, load_survey
from tests.report.studies import CODEBOOK, ITEMS, TABLE, people, study


def with_site(table):
    """A column that is no item, and one of whose answers nobody in the study gave."""
    return table.assign(site=np.resize(["town", "town", "farm", "town", "ship", "farm", ""], len(table)))


def new_people():
    rows = with_site(people(1500, 1))
    # Forms with much or all left blank, and numbers beyond the bands or between whole numbers.
    columns = list(rows.columns[:9])
    for row in range(200):
        rows.loc[row, [name for bit, name in enumerate(columns) if (row * 37 + 511) % 512 >> bit & 1]] = ""
    rows.loc[200, columns[1:]] = ""
    rows.loc[201:204, ["age", "Waist/hip"]] = [
        ["12", "1.6"],
        ["130", "0.3"],
        ["39.9", "0.7"],
        ["59.5", "0.699"],
    ]
    return rows


def exported_case(folder, result, table, form, **options):
    """A form in every format, saved and opened again, with new people and its verdicts on them.

    `flags` are the verdicts of a form that enforces whom it is for, with -1 for none.
    """
    exported = export_form(result, table, folder / "export", form=form, formats=FORMATS, **options)
    result.save(folder)
    result, rows = load_result(folder), new_people()
    verdicts = result.form(exported.form).predict(rows).table
    return SimpleNamespace(
        folder=folder,
        result=result,
        form=result.form(exported.form),
        exported=exported,
        page=exported.scorecard.read_text("utf-8"),
        rows=rows,
        verdicts=verdicts,
        flags=verdicts["flagged"].where(verdicts["eligible"].fillna(0) == 1).fillna(-1).tolist(),
    )


@pytest.fixture(scope="session")
def card(tmp_path_factory):
    """The scorecard of all the items."""
    result = study("guided")
    return exported_case(tmp_path_factory.mktemp("card"), result, TABLE, evaluate(result, TABLE, ITEMS))


@pytest.fixture(scope="session")
def early(card, tmp_path_factory):
    """The same, stopping early."""
    return exported_case(
        tmp_path_factory.mktemp("early"), deepcopy(card.result), TABLE, "E1", stop_early=True
    )


@pytest.fixture(scope="session")
def grouped(tmp_path_factory):
    """A card for some sites only, with a cut-off for each band of age, from repeated folds."""
    table = with_site(TABLE)
    site = pd.DataFrame({"item": ["site"], "wording": ["Where do you live?"]})
    reading = Reading(
        codebook=(CODEBOOK, site),
        exclude=("weight", "clinic", "site"),
        where="site != 'ship' and region != 'north'",
        floor_within="age:50",
    )
    settings = Settings(n_particles=8, n_iterations=4, outer_folds=2, repeats=2)
    result = run_study(load_survey(table, "ill", reading), settings)
    return exported_case(tmp_path_factory.mktemp("grouped"), result, table, evaluate(result, table, ITEMS))


@pytest.fixture(params=["card", "early", "grouped"])
def case(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with api.sync_playwright() as playwright:
        as_root = hasattr(os, "geteuid") and os.geteuid() == 0
        launched = playwright.chromium.launch(executable_path=path, chromium_sandbox=not as_root)
        yield launched
        launched.close()
