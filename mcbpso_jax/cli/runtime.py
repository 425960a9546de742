"""Setting up JAX for a command. The library itself changes no global setting."""

from pathlib import Path

from joblib import cpu_count

from mcbpso_jax.cli.cache import cache_folder
from mcbpso_jax.errors import InputError

_MOST_CPU_DEVICES = 256


def start(devices: int | None = None) -> Path | None:
    """Make a CPU device of each core, switch on the compilation cache, and join any other processes.

    Returns the private folder of the cache, if that is in use.
    """
    import jax

    from mcbpso_jax.fitness.devices import start_distributed

    if devices is not None and not 1 <= devices <= _MOST_CPU_DEVICES:
        raise InputError(f"--devices must be from 1 to {_MOST_CPU_DEVICES}, not {devices}.")
    if jax.config.jax_num_cpu_devices < 0:
        try:
            jax.config.update("jax_num_cpu_devices", devices or cpu_count())
        except RuntimeError:
            # Called from a program in which JAX has already started: its devices stand.
            return None
    folder = cache_folder() if jax.config.jax_compilation_cache_dir is None else None
    if folder is not None:
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    start_distributed()
    return folder
