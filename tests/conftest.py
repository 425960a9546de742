"""Fixtures and settings shared by all tests."""

import sys
from pathlib import Path

import pytest
from hypothesis import settings

from mcbpso_jax import cli
from mcbpso_jax.cli import runtime

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public tables, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("the public tables are not in ../shared/data")
    return DATA


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `mcbpso` in this process: (status, standard output, standard error)."""
    monkeypatch.setattr(runtime, "start", lambda devices=None: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["mcbpso", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return run
