"""The settings of a fit. This module does not import torch, so that planning can use it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeVar

Precision = Literal["auto", "fp32", "bf16", "fp16"]

#: Raise this when a change to this package alters what a fit learns or predicts. Other random
#: numbers for its dropout do not count, since those differ between devices anyway.
LOOP_VERSION = 1

#: Variables that a worker process must start with. They change speed and memory, never results.
WORKER_ENVIRONMENT: dict[str, str] = {
    # glibc would hand each step's tensors back to the kernel, and fault them in again.
    "GLIBC_TUNABLES": (
        "glibc.malloc.hugetlb=1"
        f":glibc.malloc.mmap_threshold={32 * 2**20}"
        f":glibc.malloc.trim_threshold={4 * 2**30}"
        # Each fit runs in a new thread. One shared heap lets it reuse the memory of the last fit.
        ":glibc.malloc.arena_max=1"
    ),
    # oneDNN keeps kernels for each shape that it meets, and the shape of a pass seldom recurs.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "256",
    "LRU_CACHE_CAPACITY": "128",
}


@dataclass(frozen=True)
class Recipe:
    epochs: int = 3
    learning_rate: float = 2e-5
    #: Examples in one step of the optimiser, over all workers.
    batch_size: int = 32


@dataclass(frozen=True)
class Settings:
    """How a model reads text, whether or not it is fine-tuned."""

    max_length: int = 256
    max_summary_length: int | None = None
    precision: Precision = "auto"


T = TypeVar("T", Recipe, Settings)


def pick(kind: type[T], training: Mapping[str, Any]) -> T:
    """From a job's `training` keys."""
    return kind(**{f.name: training[f.name] for f in fields(kind) if f.name in training})


#: From this many examples on, the usual recipe takes enough steps.
_AMPLE_ROWS = 20_000
_LEAST_STEPS, _MOST_EPOCHS, _FEW_ROWS = 200, 20, 2000
#: For weights of up to so many bytes, the highest safe rate. Large models diverge sooner.
_HIGHEST_RATES = ((200e6, 2e-4), (600e6, 5e-5), (math.inf, 2e-5))


def recipe_for(rows: int, weight_bytes: int) -> Recipe:
    """The default. With fewer examples it takes smaller batches, more epochs and a higher rate."""
    usual = Recipe()
    batch_size = 16 if rows < _FEW_ROWS else usual.batch_size
    epochs = math.ceil(_LEAST_STEPS / math.ceil(rows / batch_size))
    highest = next(rate for size, rate in _HIGHEST_RATES if weight_bytes <= size)
    rate = min(usual.learning_rate * max(_AMPLE_ROWS / rows, 1), highest)
    return Recipe(min(max(epochs, usual.epochs), _MOST_EPOCHS), float(f"{rate:.1g}"), batch_size)
