"""Writers take turns, and readers need none."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import jax
import pytest

from mcbpso_jax import InputError, export_form, load_result
from mcbpso_jax.study import locks, storage
from tests.saving.folders import SELECT, contents

HOLD = """
import pathlib, sys
from mcbpso_jax.study.locks import locked
with locked(pathlib.Path(sys.argv[1])):
    print("held", flush=True)
    sys.stdin.read()
"""


@contextmanager
def running(*arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = os.environ | {"XDG_CACHE_HOME": os.path.abspath("cache")}
    with subprocess.Popen([sys.executable, *arguments], text=True, env=environment, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def command(line):
    return running("-m", "mcbpso_jax", *line.split())


def add_copy(result):
    return result.add("X", result.member() | {"origin": "copy", "note": "A copy."}, result.form())


@pytest.mark.slow
def test_commands_that_wait_for_one_folder_keep_each_others_forms(here):
    lines = ["evaluate paper survey.csv --items age", "evaluate paper survey.csv --items pain,mood"]
    before = list(load_result("paper").forms)
    lock = locks.locked(here / "paper")
    lock.__enter__()
    with command(lines[0]) as one, command(lines[1]) as other:
        assert "Waiting" in one.stderr.readline() and "Waiting" in other.stderr.readline()
        lock.__exit__(None, None, None)
        said = sorted(process.communicate()[0].split()[-1] for process in (one, other))
    result = load_result("paper")
    assert (said, list(result.forms)) == (["E1.", "E2."], [*before, "E1", "E2"])
    assert sorted(result.entry(name).items for name in ("E1", "E2")) == [["age"], ["pain", "mood"]]


@pytest.mark.slow
def test_of_two_selects_into_a_new_folder_one_is_refused(here):
    with command(f"{SELECT} --out new --seed 1") as one, command(f"{SELECT} --out new --seed 2") as other:
        said = [process.communicate()[0] for process in (one, other)]
    statuses = [one.returncode, other.returncode]
    assert sorted(statuses) == [0, 2] and ["Saved" in text for text in said] == [not s for s in statuses]
    assert load_result("new").contents.settings.seed == 1 + statuses.index(0)


def test_a_held_folder_refuses_a_study_and_can_be_read_and_a_kill_frees_it(here, mcbpso):
    with running("-c", HOLD, "paper") as holder:
        assert holder.stdout.readline() == "held\n"
        for line in (f"{SELECT} --out paper --overwrite", "demo --out paper --overwrite"):
            status, err = mcbpso(line)
            assert status == 2 and "Another command is writing" in err
        assert mcbpso("predict paper survey.csv --out scores.csv")[0] == 0
    with locks.locked(here / "paper", wait=False):
        pass


@pytest.mark.parametrize(
    "line", ["export paper survey.csv", "validate paper survey.csv --recalibrate", "report paper"]
)
def test_a_command_loads_the_result_only_once_the_folder_is_its_own(here, mcbpso, monkeypatch, line):
    waiting = []
    monkeypatch.setattr(
        "mcbpso_jax.cli.results.say", lambda text, stderr=False: stderr and waiting.append(text)
    )
    with ThreadPoolExecutor() as pool:
        with locks.locked(here / "paper"):
            ran = pool.submit(mcbpso, line)
            while not (waiting or ran.done()):
                time.sleep(0.01)
            result = load_result("paper")
            add_copy(result)
            result.save("paper", overwrite=True)
        assert ran.result()[0] == 0 and waiting
    assert "X1" in load_result("paper").forms and "Form X1" in (here / "paper" / "report.html").read_text(
        "utf-8"
    )


def test_a_stale_result_is_not_saved_over_newer_forms(here):
    (here / "link").symlink_to("paper")
    stale, fresh = load_result("paper"), load_result("paper")
    for _ in range(2):
        add_copy(fresh)
        fresh.save("paper", overwrite=True)
    before = contents(here)
    with pytest.raises(InputError, match="has changed since"):
        stale.save("link", overwrite=True)
    assert contents(here) == before and "X2" in load_result("paper").forms


def test_a_reader_that_a_save_overtakes_opens_the_new_result(here, monkeypatch):
    newer, read_forms = load_result("paper"), storage._read_forms
    add_copy(newer)

    def overtaken(*arguments):
        monkeypatch.setattr(storage, "_read_forms", read_forms)
        newer.save("paper", overwrite=True)
        return read_forms(*arguments)

    monkeypatch.setattr(storage, "_read_forms", overtaken)
    assert "X1" in load_result("paper").forms


def test_reading_writes_nothing_in_the_folder(here, mcbpso):
    folder = here / "multiswarm"
    folder.chmod(0o555)
    touched = folder.stat().st_mtime_ns
    for line in ("predict {} survey.csv --out a.csv", "validate {} survey.csv", "price {}", "rules {}"):
        assert mcbpso(line.format(folder.name))[0] == 0
    assert folder.stat().st_mtime_ns == touched
    folder.chmod(0o755)


def test_the_next_writer_removes_the_drafts_of_a_killed_one(here, mcbpso):
    killed = "import os, pathlib; from mcbpso_jax.safe_write import write_files as w\n"
    killed += "os.fsync = lambda _: os._exit(9); w(dict.fromkeys(map(pathlib.Path, {}), b'half'))"
    names = [
        "paper/result.json",
        "paper/forms-0123456789ab.npz",
        "paper/export/redcap-S7.csv",
        "a.csv",
        "b.csv",
    ]
    subprocess.run([sys.executable, "-c", killed.format(names)])
    assert len(list(here.rglob(".draft-*"))) == len(names)
    assert mcbpso("evaluate paper survey.csv --items age")[0] == 0
    assert mcbpso("predict paper survey.csv --out a.csv")[0] == 0
    # Nothing says that the writer of b.csv has ended.
    assert [path.name[-5:] for path in here.rglob(".draft-*")] == ["b.csv"]


def test_only_the_first_of_several_processes_locks_and_writes(here, mcbpso, monkeypatch):
    result, before = load_result("guided"), sorted(here.rglob("*"))
    monkeypatch.setattr(jax.distributed, "is_initialized", lambda: True)
    monkeypatch.setattr(locks, "is_first_process", lambda: False)
    export_form(result, "survey.csv", "cards", form="S1")
    result.save("copy")
    assert mcbpso("report guided")[0] == mcbpso("predict guided survey.csv --out a.csv")[0] == 0
    assert sorted(here.rglob("*")) == before
