"""Every private name of torch and Accelerate that raybench uses. A test guards them."""

from collections.abc import Callable

import torch
from accelerate.state import AcceleratorState, GradientState, PartialState


def forget_last_accelerator() -> None:
    """Accelerate's state is global, and a warm worker would keep the last fit's precision."""
    AcceleratorState._reset_state(reset_partial_state=True)
    GradientState._reset_state()


def remember_accelerator() -> Callable[[], None]:
    """A function that brings today's state back: an audit may run inside the user's training."""
    states = [kind._shared_state for kind in (AcceleratorState, GradientState, PartialState)]
    copies = [dict(state) for state in states]

    def restore() -> None:
        for state, copy in zip(states, copies, strict=True):
            state.clear()
            state.update(copy)

    return restore


def divide_gradients_in_step(optimizer: torch.optim.AdamW, divisor: torch.Tensor) -> None:
    """Make a fused optimiser divide each gradient as it reads it, as `GradScaler` does."""
    optimizer.grad_scale = divisor  # type: ignore[attr-defined]
