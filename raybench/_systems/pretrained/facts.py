"""What planning needs to know about a model, read from its config."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from raybench._errors import InputError
from raybench._systems.pretrained import files, soundness
from raybench._systems.pretrained.advice import CALL_IT

HeadName = Literal["class", "multilabel", "value", "token", "span", "seq2seq"]

#: For each head, the transformers class that loads it and the table of what that class loads.
AUTO_CLASSES = {
    "class": ("AutoModelForSequenceClassification", "SEQUENCE_CLASSIFICATION"),
    "multilabel": ("AutoModelForSequenceClassification", "SEQUENCE_CLASSIFICATION"),
    "value": ("AutoModelForSequenceClassification", "SEQUENCE_CLASSIFICATION"),
    "token": ("AutoModelForTokenClassification", "TOKEN_CLASSIFICATION"),
    "span": ("AutoModelForQuestionAnswering", "QUESTION_ANSWERING"),
    "seq2seq": ("AutoModelForSeq2SeqLM", "SEQ_TO_SEQ_CAUSAL_LM"),
}
#: One class loads three of the heads. A config's `problem_type` may say which it is not.
_RULED_OUT = {
    "multi_label_classification": ("class", "value"),
    "single_label_classification": ("multilabel",),
    "regression": ("multilabel",),
}
SPLADE = "a sparse model such as SPLADE"
_OTHER_RETRIEVERS = {
    SPLADE: "(?i)splade|sparse_?encoder",
    "a late-interaction model such as ColBERT": "(?i)colbert|pylate|multi_?vector|ForRetrieval",
}


@dataclass(frozen=True)
class ModelFacts:
    #: A commit on the Hub, or a digest of a folder's files.
    revision: str
    model_type: str
    #: The heads whose weights it has.
    trained_heads: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    #: In bytes.
    size: int = 0
    #: Whether it was saved with the layer that writes text.
    is_language_model: bool = False
    has_long_rope: bool = False
    #: What it is, if it searches by something other than one vector for each text.
    other_retriever: str | None = None
    #: Whether it was saved with a prompt of its own for queries or documents.
    has_prompts: bool = False


def head_classes(model_type: str) -> dict[str, str]:
    """The name of the transformers class for each head that an architecture can take."""
    classes = classes_of(model_type)
    return {head: classes[table] for head, (_, table) in AUTO_CLASSES.items() if classes[table]}


def classes_of(model_type: str) -> dict[str, str]:
    """By the name of each of transformers' tables, the class that it has for a model, or ""."""
    # Importing the tables imports torch, which takes seconds. The file has the common encoders.
    common = csv.DictReader(Path(__file__).with_name("classes.csv").read_text().splitlines())
    if listed := next((row for row in common if row.pop("model_type") == model_type), None):
        return listed
    from transformers.models.auto import modeling_auto

    names = (common.fieldnames or [])[1:]
    tables = {name: getattr(modeling_auto, f"MODEL_FOR_{name}_MAPPING_NAMES") for name in names}
    return {name: table.get(model_type, "") for name, table in tables.items()}


def describe(folder: Path, revision: str, names: list[str]) -> ModelFacts:
    """Read a model's config, and refuse one that no trial could load."""
    size = sum((folder / name).stat().st_size for name in names) if files.has_weights(names) else 0
    retriever = _as_a_retriever(folder, names) if size else {}
    if size and "modules.json" in names and "config.json" not in names:
        # A sentence-transformers model with no transformer at its top, such as a static one.
        return ModelFacts(revision, "", files=tuple(names), size=size, **retriever)
    if "config.json" not in names or not files.has_weights(names):
        raise InputError(
            "it lacks config.json or the weights. Give a model as `save_pretrained` writes it. "
            f"To test any other kind, {CALL_IT}"
        )
    soundness.check_tokenizer(folder, names)
    config = soundness.read_json(folder / "config.json")
    model_type = config.get("model_type", "")
    loaders = classes_of(model_type)
    writers = {loaders["CAUSAL_LM"], loaders["SEQ_TO_SEQ_CAUSAL_LM"]}
    if any(writers):
        # Qwen3.5 and Llama 4 are saved with their vision models, which loading leaves out.
        writers.add(loaders["IMAGE_TEXT_TO_TEXT"])
    if not (classes := head_classes(model_type)) and not any(writers):
        raise InputError(
            f"transformers has no text model of type {model_type!r}, and raybench never runs "
            "a repository's own code. Choose another model, or upgrade transformers."
        )
    soundness.check_weights(folder, names, config)
    saved_as = config.get("architectures") or []
    ruled_out = _RULED_OUT.get(config.get("problem_type"), ())
    trained = [head for head, name in classes.items() if name in saved_as and head not in ruled_out]
    # transformers leaves out the labels of a config that has the default two.
    outputs = config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
    return ModelFacts(
        revision=revision,
        model_type=model_type,
        trained_heads=tuple(trained),
        outputs=tuple(str(outputs[index]) for index in sorted(outputs, key=int)),
        files=tuple(names),
        size=size,
        is_language_model=not writers.isdisjoint(saved_as),
        has_long_rope="long_factor" in str(config),
        **retriever,
    )


def _as_a_retriever(folder: Path, names: list[str]) -> dict[str, Any]:
    """sentence-transformers would load SPLADE or ColBERT as a dense model, with mean pooling."""

    def read(name: str) -> Any:
        return soundness.read_json(folder / name) if name in names else {}

    config, own = read("config.json"), read("config_sentence_transformers.json")
    classes = [*(config.get("architectures") or []), own.get("model_type")]
    classes += [module.get("type") for module in read("modules.json")]
    kinds = [kind for kind, marks in _OTHER_RETRIEVERS.items() if re.search(marks, str(classes))]
    prompts = (own.get("prompts") or {}).values()
    return {"other_retriever": next(iter(kinds), None), "has_prompts": any(prompts)}
