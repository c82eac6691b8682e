"""Every private name of torch that raybench uses. `test_internals.py` guards them."""

import torch


def divide_gradients_in_step(optimizer: torch.optim.AdamW, divisor: torch.Tensor) -> None:
    """Make a fused optimiser divide each gradient as it reads it, as `GradScaler` does."""
    optimizer.grad_scale = divisor  # type: ignore[attr-defined]
