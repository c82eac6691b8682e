"""What planning needs to know about a PEFT adapter, such as LoRA."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from raybench._errors import InputError
from raybench._systems.pretrained import files, soundness

#: For each of peft's task types, transformers' table of the classes that do it.
TABLES = {
    "SEQ_CLS": "SEQUENCE_CLASSIFICATION",
    "TOKEN_CLS": "TOKEN_CLASSIFICATION",
    "QUESTION_ANS": "QUESTION_ANSWERING",
    "SEQ_2_SEQ_LM": "SEQ_TO_SEQ_CAUSAL_LM",
    "CAUSAL_LM": "CAUSAL_LM",
}
_OUTPUT_LAYER = re.compile(r"\.(classifier|score|classifier\.out_proj)\.weight$")


@dataclass(frozen=True)
class Adapter:
    #: A Hub id or a folder. None where the base's weights lie beside the adapter.
    base: str | None
    base_revision: str | None
    task_type: str | None
    #: The class that it was trained in, which peft notes if there is no task type.
    class_name: str | None
    #: How many outputs its own head has.
    outputs: int | None


def read_adapter(folder: Path, names: list[str]) -> Adapter:
    if not (weights := next((name for name in files.ADAPTER_WEIGHTS if name in names), None)):
        raise InputError(
            f"it has {files.ADAPTER} without {files.ADAPTER_WEIGHTS[0]}. Restore the adapter's "
            "weights or, if they are merged into the model's, delete that config."
        )
    config: dict[str, Any] = soundness.read_json(folder / files.ADAPTER)
    if "num_virtual_tokens" in config:
        raise InputError(f"its {config['peft_type']} adapter cannot be merged into the weights.")
    has_base = files.has_weights(set(names) - {weights})
    if not has_base and not config.get("base_model_name_or_path"):
        raise InputError(f"its {files.ADAPTER} lacks `base_model_name_or_path`. Fill that in.")
    shapes = soundness.read_shapes(folder / weights) if weights.endswith(".safetensors") else {}
    return Adapter(
        base=None if has_base else config["base_model_name_or_path"],
        base_revision=config.get("revision"),
        task_type=config.get("task_type"),
        class_name=(config.get("auto_mapping") or {}).get("base_model_class"),
        outputs=next((shapes[name][0] for name in shapes if _OUTPUT_LAYER.search(name)), None),
    )
