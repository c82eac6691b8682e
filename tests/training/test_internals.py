"""The private names of torch and Accelerate still do what raybench needs of them."""

import pytest
import torch
from accelerate import Accelerator

from raybench._training.internals import (
    divide_gradients_in_step,
    forget_last_accelerator,
    remember_accelerator,
)


def test_fused_adamw_divides_the_gradients():
    weight = torch.nn.Parameter(torch.zeros(1))
    weight.grad = torch.tensor([8.0])
    optimizer = torch.optim.AdamW([weight], betas=(0.5, 0.5), fused=True)
    divide_gradients_in_step(optimizer, torch.tensor(4.0))
    optimizer.step()
    assert optimizer.state[weight]["exp_avg"].item() == pytest.approx(0.5 * 8 / 4)


def test_an_accelerator_can_follow_one_of_another_precision():
    for precision in ("bf16", "no"):
        forget_last_accelerator()
        assert Accelerator(cpu=True, mixed_precision=precision).mixed_precision == precision


def test_the_users_own_accelerator_comes_back():
    forget_last_accelerator()
    theirs = Accelerator(cpu=True, mixed_precision="bf16", gradient_accumulation_steps=4)
    restore = remember_accelerator()
    forget_last_accelerator()
    Accelerator(cpu=True, mixed_precision="no")
    restore()
    assert (theirs.mixed_precision, theirs.gradient_accumulation_steps) == ("bf16", 4)
