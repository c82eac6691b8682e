"""The device that a worker holds a model on."""

import gc
import platform
from importlib.metadata import version

import torch

from raybench._store import Hardware
from raybench._systems.worker import Worker
from raybench._training.device import hold_to_share


def claim_device(worker: Worker) -> bool:
    """Set torch's threads and its share of the card, and return whether to use a GPU."""
    if worker.threads:
        torch.set_num_threads(worker.threads)
    if worker.gpu:
        hold_to_share(worker.gpu_share)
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


def free_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()
