"""Joining the other processes of a run, started by hand or by Slurm."""

import os
import re

import jax

from mcbpso_jax.errors import InputError
from mcbpso_jax.hardware.cards import own_card

# As in JAX, a Slurm job's number chooses one of the last so many ports.
_SLURM_PORTS = 2**12


def start_distributed() -> None:
    """Join the other processes of this run, if the environment names any. Call it before JAX computes.

    `MCBPSO_COORDINATOR` (host:port of process 0), `MCBPSO_PROCESSES` and `MCBPSO_PROCESS` (this one's
    number, from 0) describe a run by hand. `MCBPSO_COORDINATOR=slurm` takes all three from `srun`. Slurm
    is never assumed, since the tasks of one job may as well be separate studies.

    Process 0 listens only on that address. Processes on one machine open one card each.
    """
    address = os.environ.get("MCBPSO_COORDINATOR")
    if not address or jax.distributed.is_initialized():
        return
    if address == "slurm":
        _join(_slurm_address(), None, None, "slurm")
        return
    total, rank = (os.environ.get(name, "") for name in ("MCBPSO_PROCESSES", "MCBPSO_PROCESS"))
    if not (total.isdecimal() and rank.isdecimal() and int(rank) < int(total)):
        raise InputError(
            "MCBPSO_COORDINATOR needs MCBPSO_PROCESSES, the number of processes, and MCBPSO_PROCESS, "
            f"this one's number from 0. They are {total!r} and {rank!r}."
        )
    if not re.fullmatch(r".+:\d+", address):
        raise InputError(f"MCBPSO_COORDINATOR must be host:port or slurm, not {address!r}.")
    with own_card(address, int(rank), int(total)):
        _join(address, int(total), int(rank), "deactivate")


def _join(address: str, total: int | None, rank: int | None, cluster: str) -> None:
    # Unless it is told where, JAX listens on every interface, and it asks for no password.
    listening = os.environ.get("JAX_COORDINATOR_BIND_ADDRESS") or address
    jax.distributed.initialize(
        address, total, rank, coordinator_bind_address=listening, cluster_detection_method=cluster
    )


def _slurm_address() -> str:
    """The step's first node, as "gpu07" of "gpu[07-09,12],login", and the job's port."""
    nodes, job = (os.environ.get(name, "") for name in ("SLURM_STEP_NODELIST", "SLURM_JOB_ID"))
    if not (nodes and job.isdecimal()):
        raise InputError("MCBPSO_COORDINATOR=slurm needs a command that srun started.")
    host = re.sub(r"\[(\d+)[^\]]*\]", r"\1", nodes).split(",")[0]
    port = os.environ.get("JAX_COORDINATOR_PORT") or 2**16 - _SLURM_PORTS + int(job) % _SLURM_PORTS
    return os.environ.get("JAX_COORDINATOR_ADDRESS") or f"{host}:{port}"
