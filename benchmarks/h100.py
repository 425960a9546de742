"""What a program would launch on an H100, from XLA's own GPU compiler, on a machine with no card.

It needs `jax[cuda13]`. Nothing runs, so there are counts and bytes, and never a time.
"""

import re
from collections import Counter

import jax
from jax.experimental import topologies

# NVIDIA's figures for the 80 GB SXM card, in the fields of XLA's description of a device.
DEVICE = {
    "cuda_compute_capability": "{ major: 9 }",
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "device_memory_size": 84_942_979_072,
    "memory_bandwidth": 3_352_320_000_000,
    "l2_cache_size": 50 * 2**20,
    "threads_per_warp": 32,
    "threads_per_block_limit": 1024,
    "threads_per_core_limit": 2048,
    "registers_per_core_limit": 2**16,
    "registers_per_block_limit": 2**16,
    "shared_memory_per_block": 48 * 2**10,
    "shared_memory_per_block_optin": 227 * 2**10,
    "shared_memory_per_core": 228 * 2**10,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 2**16 - 1,
    "block_dim_limit_z": 2**16 - 1,
}
LAUNCHED = ("fusion", "custom-call", "copy", "sort")


def compiled(program):
    """A `gpu_programs.Program` compiled for the card."""
    fields = " ".join(f"{name}: {value}" for name, value in DEVICE.items())
    target = (
        f'gpu_device_info {{ {fields} }} platform_name: "CUDA" dnn_version_info {{ major: 9 minor: 10 }} '
        'device_description_str: "NVIDIA H100 80GB HBM3"'
    )
    card = topologies.get_topology_desc("h100", "cuda", target_config=target, topology="1x1x1").devices[0]
    return program.traced(jax.sharding.SingleDeviceSharding(card)).lower().compile()


def tally(text):
    """Kernel `launches`, and the `branches` and `open loops` at which the card waits for the host.

    A loop of known length counts every trip, an open loop one trip, and a branch its longest arm. A call to
    cuBLAS or cuSOLVER counts as one launch, whatever it does inside.
    """
    computations, entry = {}, None
    for line in text.splitlines():
        if header := re.match(r"(ENTRY )?%(\S+) \(.*\{$", line):
            lines = computations[header[2]] = []
            entry = header[2] if header[1] else entry
        elif step := re.match(r"\s+(?:ROOT )?%\S+ = .*? ([a-z\-]+)\((.*)", line):
            lines.append(step.groups())

    def of(name):
        found = Counter()
        for operation, rest in computations[name]:
            called = [other for other in re.findall(r"%([\w.\-]+)", rest) if other in computations]
            if operation in LAUNCHED:
                found["launches"] += 1
            elif operation == "conditional":
                found += max(map(of, called), key=lambda arm: arm["launches"]) + Counter(branches=1)
            elif operation == "while":
                length = re.search(r'"known_trip_count":\{"n":"(\d+)"', rest)
                for kind, count in of(re.search(r"body=%([\w.\-]+)", rest)[1]).items():
                    found[kind] += count * (int(length[1]) if length else 1)
                found["open loops"] += length is None
            elif operation in ("call", "async-start"):
                found += sum(map(of, called), Counter())
        return found

    return of(entry)


def describe(program):
    """Launches, waits for the host, callbacks to it, and GB of memory."""
    built = compiled(program)
    text, memory = built.as_text(), built.memory_analysis()
    counts = tally(text)
    held = memory.temp_size_in_bytes + memory.argument_size_in_bytes + memory.output_size_in_bytes
    callbacks = len(re.findall(r'custom_call_target="[^"]*callback', text))
    return [counts["launches"], counts["branches"] + counts["open loops"], callbacks, held / 1e9]
