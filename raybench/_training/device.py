"""The device: setting up Accelerate, the precision that suits it, its memory, and copies to it."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch.nn.attention import SDPBackend, sdpa_kernel

from raybench._errors import InputError
from raybench._training.internals import forget_last_accelerator
from raybench._training.recipe import Precision

Arrays = dict[str, np.ndarray]
Tensors = dict[str, torch.Tensor]

_OTHER_BUILDS = "https://pytorch.org/get-started/locally/"
#: About what CUDA itself takes on the card for each process, which torch does not count.
_CONTEXT_BYTES = 600 * 2**20


def check_gpu() -> None:
    """Compute on the GPU, and raise the cause and the fix if that fails.

    `torch.cuda.is_available()` gives no cause, and is true for a card that torch cannot run on.
    """
    unusable = f"torch {torch.__version__} cannot use the GPU"
    if not torch.backends.cuda.is_built():
        raise InputError(
            f"{unusable}: this build is for CPUs only. Install one for CUDA from {_OTHER_BUILDS}."
        )
    try:
        ones = torch.ones(8, 8, device="cuda")
        (ones @ ones).sum().item()
    except RuntimeError as error:
        raise InputError(f"{unusable}: {_cause_and_fix(str(error))}") from error


def _cause_and_fix(error: str) -> str:
    if "too old" in error or "driver version is insufficient" in error:
        return (
            f"the NVIDIA driver is too old for CUDA {torch.version.cuda}. Update it (PyPI's torch "
            f"needs driver 580), or install a build for an older CUDA from {_OTHER_BUILDS}."
        )
    if "no kernel image" in error:
        return (
            f"this build has no kernels for the {torch.cuda.get_device_name()}. Use a newer card, "
            f"or install a build that has them from {_OTHER_BUILDS} (for a V100, CUDA 12.6)."
        )
    if "no NVIDIA driver" in error or "No CUDA GPUs" in error:
        return (
            "no card is visible. Check that `nvidia-smi` lists one, that CUDA_VISIBLE_DEVICES "
            "does not hide it, and that a container was started with `--gpus all`."
        )
    first_line = error.partition("\n")[0].rstrip(".")
    return f"{first_line}. Check the card and its driver with `nvidia-smi`."


def choose_precision(requested: Precision, *, gpu: bool, overflows_fp16: bool) -> Precision:
    """The precision that a fit really runs in."""
    if requested != "auto":
        # On a CPU, Accelerate accepts fp16 and computes in fp32.
        return "fp32" if requested == "fp16" and not gpu else requested
    if gpu and torch.cuda.is_bf16_supported(including_emulation=False):
        return "bf16"
    if gpu:
        return "fp32" if overflows_fp16 else "fp16"
    # Without these instructions torch emulates bf16, about 100 times slower than fp32.
    abilities = torch.cpu.get_capabilities()
    return "bf16" if abilities.get("avx512_bf16") or abilities.get("amx_bf16") else "fp32"


def check_finite(outputs: torch.Tensor | np.ndarray) -> None:
    """The highest score in a row of NaN is the first, which would pass for an answer."""
    if not torch.as_tensor(outputs).isfinite().all():
        raise FloatingPointError("the model's outputs are not finite. Set `precision: fp32`.")


def new_accelerator(precision: Precision, *, gpu: bool) -> Accelerator:
    forget_last_accelerator()
    # Some architectures, XLNet among them, have parameters that get no gradient.
    ddp = DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)
    return Accelerator(
        # Without `cpu=True`, CPU workers are silently not distributed.
        cpu=not gpu,
        mixed_precision="no" if precision == "fp32" else precision,
        kwargs_handlers=[ddp],
    )


def hold_to_share(share: float) -> None:
    """Make this process run out of memory before it takes another's part of the card."""
    total = torch.cuda.mem_get_info()[1]
    fraction = 1.0 if share >= 1 else max(share - _CONTEXT_BYTES / total, share / 2)
    torch.cuda.set_per_process_memory_fraction(fraction)


def free_gpu_bytes() -> int:
    """What this process can still take, within its share of the card."""
    free, total = torch.cuda.mem_get_info()
    allowed = int(total * torch.cuda.get_per_process_memory_fraction())
    return min(free + torch.cuda.memory_reserved(), allowed) - torch.cuda.memory_allocated()


def to_device(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    return _pinned_for(device, tensor).to(device, non_blocking=True)


def to_tensors(arrays: Arrays, device: torch.device) -> Tensors:
    return {name: to_device(torch.from_numpy(array), device) for name, array in arrays.items()}


def copy_to_device(arrays: Arrays, tensors: Tensors) -> None:
    for name, tensor in tensors.items():
        tensor.copy_(_pinned_for(tensor.device, torch.from_numpy(arrays[name])), non_blocking=True)


def _pinned_for(device: torch.device, tensor: torch.Tensor) -> torch.Tensor:
    """A copy from memory that is not pinned would wait for all of the GPU's work."""
    return tensor if device.type == "cpu" else tensor.pin_memory()


@contextmanager
def without_cudnn_attention() -> Iterator[None]:
    """torch prefers it from the H100 on, but it plans again for each shape, and few recur."""
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        yield


@contextmanager
def without_subnormals() -> Iterator[None]:
    """Round numbers below 1e-38 to zero. GELU and Adam make many, and CPUs are slow with them."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
