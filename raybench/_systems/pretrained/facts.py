"""What planning needs to know about a model, read from its config."""

import csv
import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from raybench._errors import InputError
from raybench._systems.pretrained import files, soundness
from raybench._systems.pretrained.adapters import TABLES, Adapter, read_adapter
from raybench._systems.pretrained.advice import CALL_IT
from raybench._systems.pretrained.architectures import architecture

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
#: A single output with a sigmoid tells two classes apart.
_RULED_OUT_FOR_ONE_OUTPUT = {
    "multi_label_classification": ("value",),
    "single_label_classification": ("multilabel",),
    "regression": ("class", "multilabel"),
}
#: A tokenizer that was given no length is saved with a number far above this.
_NO_LENGTH = 10**9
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
    #: Its kind, in words, if it is a retriever that does not give one vector for each text.
    other_retriever: str | None = None
    #: Whether it was saved with a prompt of its own for queries or documents.
    has_prompts: bool = False
    #: The most tokens that its tokenizer was saved to read, and that it has positions for.
    saved_length: int | None = None
    positions: int | None = None
    #: Its config's `architectures` and `problem_type`.
    saved_as: tuple[str, ...] = ()
    problem_type: str | None = None
    adapter: Adapter | None = None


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
    adapter = read_adapter(folder, names) if size and files.ADAPTER in names else None
    if adapter and adapter.base:
        saved = _as_saved(folder, names) | retriever
        return ModelFacts(revision, "", files=tuple(names), size=size, adapter=adapter, **saved)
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
    if not head_classes(model_type) and not _writers(model_type):
        raise InputError(
            f"transformers has no text model of type {model_type!r}, and raybench never runs "
            "a repository's own code. Choose another model, or upgrade transformers."
        )
    soundness.check_weights(folder, names, config)
    positions = config.get("max_position_embeddings") or 0
    facts = ModelFacts(
        revision=revision,
        model_type=model_type,
        files=tuple(names),
        size=size,
        has_long_rope="long_factor" in str(config),
        positions=positions - architecture(model_type).first_position if positions > 0 else None,
        adapter=adapter,
        **_as_saved(folder, names) | retriever,
    )
    return _with_abilities(facts)


def adapted(base: ModelFacts, own: ModelFacts) -> ModelFacts:
    """The model that merging an adapter into its base gives."""
    adapter = own.adapter
    assert adapter
    name = classes_of(base.model_type).get(TABLES.get(adapter.task_type or "", ""))
    name = name or adapter.class_name
    if not (saved_as := (name,) if name else own.saved_as or base.saved_as):
        raise InputError(f"its {files.ADAPTER} lacks `task_type`. Fill that in.")
    # An adapter seldom comes with a config, and so with names for the outputs of its own head.
    named = own if own.outputs else base
    if adapter.outputs not in (None, len(named.outputs)):
        named = replace(own, outputs=tuple(f"LABEL_{at}" for at in range(adapter.outputs or 0)))
    merged = replace(
        base,
        files=(*base.files, *own.files),
        saved_as=saved_as,
        outputs=named.outputs,
        problem_type=named.problem_type,
        saved_length=(own if "tokenizer_config.json" in own.files else base).saved_length,
        other_retriever=own.other_retriever or base.other_retriever,
        has_prompts=own.has_prompts or base.has_prompts,
    )
    return _with_abilities(merged)


def _writers(model_type: str) -> set[str]:
    loaders = classes_of(model_type)
    writers = {loaders["CAUSAL_LM"], loaders["SEQ_TO_SEQ_CAUSAL_LM"]} - {""}
    # Qwen3.5 and Llama 4 are saved with their vision models, which loading leaves out.
    return writers and writers | {loaders["IMAGE_TEXT_TO_TEXT"]}


def _with_abilities(facts: ModelFacts) -> ModelFacts:
    rules = _RULED_OUT_FOR_ONE_OUTPUT if len(facts.outputs) == 1 else _RULED_OUT
    classes, ruled_out = head_classes(facts.model_type), rules.get(facts.problem_type or "", ())
    heads = [head for head in classes if classes[head] in facts.saved_as and head not in ruled_out]
    writes = not _writers(facts.model_type).isdisjoint(facts.saved_as)
    return replace(facts, trained_heads=tuple(heads), is_language_model=writes)


def _read(folder: Path, names: list[str], name: str) -> Any:
    return soundness.read_json(folder / name) if name in names else {}


def _as_saved(folder: Path, names: list[str]) -> dict[str, Any]:
    config = _read(folder, names, "config.json")
    # transformers leaves out the labels of a config that has the default two.
    outputs = config and (config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"})
    length = _read(folder, names, "tokenizer_config.json").get("model_max_length") or 0
    return {
        "outputs": tuple(str(outputs[index]) for index in sorted(outputs, key=int)),
        "saved_as": tuple(config.get("architectures") or ()),
        "problem_type": config.get("problem_type"),
        "saved_length": int(length) if 0 < length < _NO_LENGTH else None,
    }


def _as_a_retriever(folder: Path, names: list[str]) -> dict[str, Any]:
    """sentence-transformers would load SPLADE or ColBERT as a dense model, with mean pooling."""
    read = partial(_read, folder, names)
    config, own = read("config.json"), read("config_sentence_transformers.json")
    classes = [*(config.get("architectures") or []), own.get("model_type")]
    classes += [module.get("type") for module in read("modules.json")]
    kinds = [kind for kind, marks in _OTHER_RETRIEVERS.items() if re.search(marks, str(classes))]
    prompts = (own.get("prompts") or {}).values()
    return {"other_retriever": next(iter(kinds), None), "has_prompts": any(prompts)}
