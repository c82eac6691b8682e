"""Every private name of Accelerate that raybench uses. `test_internals.py` guards them."""

from accelerate.state import AcceleratorState, GradientState


def forget_last_accelerator() -> None:
    """Accelerate's state is global, and a warm worker would keep the last fit's precision."""
    AcceleratorState._reset_state(reset_partial_state=True)
    GradientState._reset_state()
