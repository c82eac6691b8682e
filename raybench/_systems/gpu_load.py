"""How busy a worker's GPU is."""

from collections.abc import Callable


def gpu_meter() -> Callable[[], tuple[float | None, float]]:
    """A function that gives the load of this thread's GPU in percent, and its memory in megabytes.

    Any thread may call it. The memory is this process's, since trials may share a card.
    """
    import torch

    device = torch.cuda.current_device()

    def measure() -> tuple[float | None, float]:
        memory = torch.cuda.memory_reserved(device) / 1e6
        try:
            return torch.cuda.utilization(device), memory
        except Exception:  # A MIG slice reports no load, nor does AMD's card without its library.
            return None, memory

    return measure
