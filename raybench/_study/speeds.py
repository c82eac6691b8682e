"""How fast devices get through a trial's work."""

import os
import platform
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from raybench._systems.work import Work


@dataclass(frozen=True)
class Speed:
    device: str
    operations_a_second: float
    bytes_a_second: float
    #: The least that a step takes.
    step_seconds: float
    #: For starting Ray and a worker and writing the report, and then for each trial.
    start_seconds: float
    trial_seconds: float

    def seconds(self, work: Work, trials: int) -> float:
        computing = work.operations / self.operations_a_second
        stepping = work.steps * self.step_seconds + work.bytes_moved / self.bytes_a_second
        return self.start_seconds + trials * self.trial_seconds + computing + stepping


#: An assumption, not a measurement: a quarter of the card's published bf16 peak.
H100 = Speed("one H100", 250e12, 2e12, 0.005, start_seconds=60, trial_seconds=5)

#: Training reaches about this share of a bare matrix product's rate (docs/method/performance.md).
_EFFICIENCY = 0.6
#: bf16 instructions about double that rate.
_BF16_GAIN = 1.8


def this_machine() -> Speed:
    """Its CPU cores, judged by a matrix product on one of them. It takes a fraction of a second."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    name, has_bf16 = platform.machine(), False
    with suppress(OSError):
        cpu = Path("/proc/cpuinfo").read_text()
        name = next(iter(re.findall(r"model name\s*: (.+)", cpu)), name)
        has_bf16 = bool(re.search(r"avx512_bf16|amx_bf16", cpu))
    rate = _matrix_rate() * _EFFICIENCY * (_BF16_GAIN if has_bf16 else 1)
    return Speed(
        f"this machine's {cores} CPU cores ({name})" if cores > 1 else f"this machine ({name})",
        operations_a_second=cores * rate,
        # Cores share the bus to memory, so a few of them fill it.
        bytes_a_second=min(cores, 8) * 8e9,
        step_seconds=0.02 / cores,
        start_seconds=30,
        trial_seconds=3 / cores,
    )


def _matrix_rate() -> float:
    """The best of many tries, since a core's clock and its neighbours slow some of them."""
    size, tries = 512, 60
    matrix, fastest = np.ones((size, size), np.float32), float("inf")
    product = np.empty_like(matrix)
    with threadpool_limits(1):
        for _ in range(tries):
            started = time.perf_counter()
            np.matmul(matrix, matrix, out=product)
            fastest = min(fastest, time.perf_counter() - started)
    return 2 * size**3 / fastest
