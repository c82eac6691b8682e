"""Writing a transformer for use without raybench."""

from pathlib import Path

import torch

from raybench._systems.abilities import Instructions
from raybench._systems.encoder.heads.base import Codec, Head
from raybench._systems.encoder.instructions import encoder_instructions
from raybench._systems.encoder.loading import PROBLEM_TYPES, load_network
from raybench._systems.encoder.lora import Lora
from raybench._systems.pretrained.loading import loading_quietly


def export_encoder(
    head: Head, codec: Codec, beams: int | None, source: Path, lora: Lora | None, folder: Path
) -> Instructions:
    """An adapter is merged into its base, so that the export needs neither that nor peft."""
    # Saved anew and not copied, because a user's folder may hold examples beside the weights.
    with loading_quietly():
        network = load_network(source, head.name, codec, base=lora.base if lora else None)
        if lora:
            network = lora.adapt(network, head.name, torch.float32, source).merge_and_unload()
        network.config.problem_type = PROBLEM_TYPES.get(head.name, network.config.problem_type)
        network.save_pretrained(folder)
        if head.truncates:
            # A pipeline, or an audit of the export, then cuts a text where it was cut here.
            codec.tokenizer.model_max_length = codec.max_length
        codec.save(folder)
    return encoder_instructions(
        head,
        network.config.to_dict(),
        codec.labels,
        codec.max_length,
        codec.max_summary_length,
        beams,
    )
