"""What every system does that holds a transformers model in its worker."""

import gc
import platform
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version

import torch
import transformers

from raybench._errors import InputError
from raybench._store.records import Hardware
from raybench._systems.worker import Worker

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def claim_device(worker: Worker) -> bool:
    """Set torch's threads, and return whether to use a GPU."""
    if worker.threads:
        torch.set_num_threads(worker.threads)
    return torch.cuda.is_available() if worker.gpu is None else worker.gpu


def describe_hardware(device: torch.device, precision: str, workers: int = 1) -> Hardware:
    on_gpu = device.type == "cuda"
    cpu = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    return Hardware(
        device=torch.cuda.get_device_name(device) if on_gpu else cpu,
        precision=precision,
        on_gpu=on_gpu,
        workers=workers,
        threads=torch.get_num_threads(),
        versions={name: version(name) for name in ("torch", "transformers", "accelerate")},
    )


def refuse_missing_weights(names: Iterable[str]) -> None:
    if missing := sorted(names):
        raise InputError(f"the checkpoint has no trained weights for {', '.join(missing[:3])}.")


def free_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()


@contextmanager
def loading_quietly() -> Iterator[None]:
    """Without the bars and reports that transformers prints, which an audit's user would see."""
    logging = transformers.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except OSError as error:
        # The files are already local, so an OSError with no errno is how transformers says that one
        # is invalid.
        if error.errno:
            raise
        raise InputError(f"the checkpoint cannot be loaded: {error}") from error
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
