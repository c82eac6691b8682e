"""The one private name of torch that inference uses. A test guards it."""

import torch


def onednn_linear(
    states: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None
) -> torch.Tensor:
    """A linear layer by oneDNN. The public way, `to_mkldnn`, copies the input and the output."""
    output: torch.Tensor = torch.ops.mkldnn._linear_pointwise(states, weight, bias, "none", [], "")
    return output
