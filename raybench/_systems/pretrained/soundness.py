"""Finding a broken model from its files alone, without the seconds that loading takes."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from raybench._errors import InputError
from raybench._systems.pretrained.architectures import ARCHITECTURES

NO_VOCABULARY = (
    "its tokenizer has no vocabulary, so every word would be unknown. "
    "Save the model's own tokenizer beside the weights with `tokenizer.save_pretrained`."
)
_VOCABULARIES = ("tokenizer.json", "tokenizer.model", "vocab", "spiece", "sentencepiece", "spm")
#: These read bytes or code points, and so need no vocabulary.
_BYTE_TOKENIZERS = ("ByT5Tokenizer", "CanineTokenizer", "PerceiverTokenizer")
#: What DistributedDataParallel and `torch.compile` put before each weight's name.
_WRAPPERS = ("module.", "_orig_mod.")
#: Each of these in a config is a dimension of some weight, in the architectures that we know.
_SIZES = (
    *("vocab_size", "hidden_size", "intermediate_size", "max_position_embeddings"),
    *("d_model", "d_ff", "dim", "hidden_dim"),
)


def check_weights(folder: Path, names: list[str], config: Mapping[str, Any]) -> None:
    shapes: dict[str, list[int]] = {}
    for name in names:
        if name.endswith(".safetensors"):
            shapes |= read_shapes(folder / name)
        elif name.endswith(".bin") and _is_cut_short(folder / name):
            raise _damaged(name)
    if wrapped := [name for name in shapes if name.startswith(_WRAPPERS)]:
        raise InputError(
            f"its weights have names such as {wrapped[0]!r}, so none of them would load. "
            "Save it again with `save_pretrained`, from the model itself and not a wrapper."
        )
    # Rotary positions have no weights.
    if (
        shapes
        and config["model_type"] in ARCHITECTURES
        and not any("rope" in key for key in config)
    ):
        sizes = {size for shape in shapes.values() for size in shape}
        sizes |= {size - ARCHITECTURES[config["model_type"]].spare_positions for size in sizes}
        if unfit := [key for key in _SIZES if config.get(key) and config[key] not in sizes]:
            raise InputError(
                f"its config.json has {unfit[0]} {config[unfit[0]]}, and no weight has that size. "
                "Use the config.json that was saved with the weights."
            )


def check_tokenizer(folder: Path, names: list[str]) -> None:
    if not any(name.startswith(("tokenizer", *_VOCABULARIES)) for name in names):
        raise InputError(
            "it has no tokenizer. Save one beside the weights with `tokenizer.save_pretrained`."
        )
    if "tokenizer.json" in names:
        usable = _has_words(read_json(folder / "tokenizer.json"))
    else:
        files = [name for name in names if name.startswith(_VOCABULARIES) or ".spm" in name]
        usable = any((folder / name).stat().st_size for name in files)
    if not usable and not _reads_bytes(folder, names):
        raise InputError(NO_VOCABULARY)


def check_tokens(highest: int, tokenizer: Any, embeddings: int | None) -> None:
    """Only the ids of real texts are checked, since sound models such as BART have a spare one."""
    if embeddings and highest >= embeddings:
        raise InputError(
            f"its tokenizer has more tokens than the model has embeddings ({len(tokenizer):,} and "
            f"{embeddings:,}), and a text has {tokenizer.convert_ids_to_tokens(highest)!r}. Save "
            "the tokenizer that it was trained with, or train it after `resize_token_embeddings`."
        )


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"its {path.name} is not valid JSON ({error}).") from None


def _has_words(tokenizer: Any) -> bool:
    """Whether a tokenizer.json has more than special tokens, and the mark that starts a word."""
    special = {token["content"] for token in tokenizer.get("added_tokens", ())} | {"▁"}
    # SentencePiece lists each piece with its score.
    entries = tokenizer.get("model", {}).get("vocab", ())
    return any((entry if isinstance(entry, str) else entry[0]) not in special for entry in entries)


def _reads_bytes(folder: Path, names: list[str]) -> bool:
    settings = "tokenizer_config.json"
    return settings in names and (
        read_json(folder / settings).get("tokenizer_class") in _BYTE_TOKENIZERS
    )


def read_shapes(path: Path) -> dict[str, list[int]]:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as weights:
            return {name: weights.get_slice(name).get_shape() for name in weights.offset_keys()}
    except SafetensorError:
        raise _damaged(path.name) from None


def _is_cut_short(path: Path) -> bool:
    """torch writes a zip archive, whose index comes last. Before 1.6 it wrote a bare pickle."""
    with path.open("rb") as file:
        return file.read(1) != b"\x80" and not zipfile.is_zipfile(file)


def _damaged(name: str) -> InputError:
    return InputError(f"its {name} is cut short or damaged. Copy or download it again.")
