import shutil

import pytest

from tests.surveys import SAVED


@pytest.fixture
def here(tmp_path, monkeypatch):
    """The working folder, with a copy of format 1's tables and results: guided, paper and multiswarm."""
    monkeypatch.chdir(shutil.copytree(SAVED / "format-1", tmp_path / "here"))
    return tmp_path / "here"


@pytest.fixture
def mcbpso(command):
    """Runs a command line in this process: (status, standard error)."""

    def run(line):
        status, _, err = command(*line.split())
        return status, err

    return run
