"""Processes share a machine's cards, and the coordinator listens on one address. No card is needed."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import jax
import pytest

from mcbpso_jax.fitness.devices import start_distributed

ROOT = Path(__file__).resolve().parents[2]
PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"
PLAIN = {k: v for k, v in os.environ.items() if "_CLIENT_" not in k and not k.endswith("VISIBLE_DEVICES")}

# Each attempt stops where JAX would start its devices, and gives what the CUDA plugin would be told there.
WORKERS = """
import json, os, sys
from joblib.externals.loky import ProcessPoolExecutor

def attempt(how):
    from jax._src import xla_bridge
    from jaxlib.xla_client import generate_pjrt_gpu_plugin_options
    import mcbpso_jax
    from tests.surveys import make_table

    class Started(BaseException):
        pass

    def start():
        raise Started(generate_pjrt_gpu_plugin_options().get("preallocate"))

    xla_bridge._discover_and_register_pjrt_plugins = start
    table = make_table(150)
    X, y = table.drop(columns="decay"), table["decay"]
    try:
        if how == "fit":
            mcbpso_jax.MCBPSOSelector().fit(X, y)
        elif how == "select":
            mcbpso_jax.select(table, "decay")
        else:
            mcbpso_jax.make_fitness(X, y)
    except Started as started:
        return started.args[0]
    return "JAX was not started"

with ProcessPoolExecutor(1) as pool:
    theirs = pool.submit(attempt, sys.argv[1])
    import mcbpso_jax.estimators.selector
    print(json.dumps([attempt(sys.argv[1]), theirs.result(), [k for k in os.environ if "_CLIENT_" in k]]))
"""
BY_HAND = """
import os, time, jax
from jax._src import xla_bridge
from mcbpso_jax.fitness.devices import start_distributed
time.sleep(int(os.environ["MCBPSO_PROCESS"]))
start_distributed()
assert not xla_bridge.backends_are_initialized()
jax.devices()
print(jax.config.read("jax_cuda_visible_devices"))
"""


def last_lines(code, environments, *arguments):
    command = [sys.executable, "-c", code, *arguments]
    children = [
        subprocess.Popen(
            command, cwd=ROOT, env=PLAIN | {"JAX_PLATFORMS": "cpu"} | env, stdout=subprocess.PIPE
        )
        for env in environments
    ]
    try:
        return [child.communicate(timeout=120)[0].decode().splitlines()[-1] for child in children]
    finally:
        for child in children:
            child.kill()


@pytest.mark.slow
@pytest.mark.parametrize("how", ["fit", "select", "make_fitness"])
def test_a_worker_takes_memory_as_it_needs_it_and_the_users_process_is_left_alone(how):
    [line] = last_lines(WORKERS, [{}], how)
    assert json.loads(line) == [None, False, []]


@pytest.mark.parametrize("chosen", [PREALLOCATE, "XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_CLIENT_MEM_FRACTION"])
def test_a_worker_keeps_the_users_choice_of_memory(monkeypatch, chosen):
    from mcbpso_jax.hardware import cards

    monkeypatch.setattr(cards.multiprocessing, "parent_process", object)
    monkeypatch.setattr(os, "environ", {chosen: "1"})
    cards.share_memory_among_workers()
    assert os.environ == {chosen: "1"}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="JAX has no GPU there")
@pytest.mark.parametrize(
    ("own", "opened"),
    [
        ([{}, {"CUDA_VISIBLE_DEVICES": "2,3"}, {}], ["0", "all", "1"]),
        ([{"JAX_LOCAL_DEVICE_IDS": "2,3"}, {}], ["2,3", "1"]),
        ([{"CUDA_VISIBLE_DEVICES": "0"}] * 2, ["all", "all"]),
    ],
    ids=["two share and one is alone", "chosen", "one card"],
)
def test_processes_launched_by_hand_open_a_card_each(tmp_path, own, opened):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    run = {"MCBPSO_COORDINATOR": address, "MCBPSO_PROCESSES": str(len(own)), "TMPDIR": str(tmp_path)}
    environments = [run | extra | {"MCBPSO_PROCESS": str(rank)} for rank, extra in enumerate(own)]
    assert last_lines(BY_HAND, environments) == opened
    assert list(tmp_path.glob("mcbpso-*")) == []


@pytest.mark.parametrize(
    ("nodes", "more", "address", "listening"),
    [
        ("gpu7", {}, "gpu7:61441", None),
        ("gpu7,gpu9", {}, "gpu7:61441", None),
        ("gpu[07-09,12],login", {}, "gpu07:61441", None),
        ("rack[1,3]-n[05-08]", {"JAX_COORDINATOR_PORT": "5000"}, "rack1-n05:5000", None),
        ("gpu7", {"JAX_COORDINATOR_ADDRESS": "gpu7-ib:5000"}, "gpu7-ib:5000", None),
        ("gpu7", {"JAX_COORDINATOR_BIND_ADDRESS": "gpu7-ib:61441"}, "gpu7:61441", "gpu7-ib:61441"),
    ],
)
def test_under_slurm_the_coordinator_listens_on_one_address(monkeypatch, nodes, more, address, listening):
    calls = []
    monkeypatch.setattr(jax.distributed, "initialize", lambda *given, **named: calls.append((given, named)))
    step = {"MCBPSO_COORDINATOR": "slurm", "SLURM_STEP_NODELIST": nodes, "SLURM_JOB_ID": "4097"}
    monkeypatch.setattr(os, "environ", step | more)
    start_distributed()
    named = {"coordinator_bind_address": listening or address, "cluster_detection_method": "slurm"}
    assert calls == [((address, None, None), named)]
