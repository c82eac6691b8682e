"""What to tell someone who names a model that transformers cannot load."""

import re
from pathlib import Path

from raybench._errors import InputError
from raybench._systems.pretrained import files

CALL_IT = (
    "write a function that takes a list of texts and returns an answer for each, "
    "and name it as `python: model.py:predict` in a job, or as model.py:predict in an audit."
)
_SUFFIXES = {
    ".joblib": "a joblib file",
    ".pkl": "a pickle",
    ".pickle": "a pickle",
    ".skops": "a scikit-learn model",
    ".onnx": "an ONNX model",
    ".gguf": "a GGUF model",
    ".ftz": "a fastText model",
    ".keras": "a Keras model",
    ".h5": "a Keras model",
    ".cfg": "a spaCy pipeline",
}
HUB_PAGE = re.compile(r"https?://(?:huggingface\.co|hf\.co)/([^/?#]+/[^/?#]+)")
_ADDRESS = re.compile(r"\w+://|[\w.-]+:[0-9]+(/|$)")
_FUNCTION = re.compile(r".*\.py(:.*)?|[\w.]+:[\w.]+")


def refuse_other_kinds(name: str, location: Path) -> None:
    """`location` is where the name points, if it is a path."""
    if location.is_dir():
        if not files.has_weights(files.in_folder(location)):
            inside = sorted([*location.glob("*"), *location.glob("onnx/*")])
            if kinds := [_SUFFIXES[path.suffix] for path in inside if path.suffix in _SUFFIXES]:
                raise InputError(f"the folder holds {kinds[0]}. To test it, {CALL_IT}")
    elif page := HUB_PAGE.match(name):
        raise InputError(f"it is the address of a page on the Hub. Give the id alone: {page[1]}")
    elif _ADDRESS.match(name):
        raise InputError(
            "it is an address. For an OpenAI-compatible server, give it in a job as `url`, with "
            f"the server's name for the `model`. To test another service, {CALL_IT}"
        )
    elif _FUNCTION.fullmatch(name):
        raise InputError(f"it is Python code. To test it, {CALL_IT}")
    elif kind := _SUFFIXES.get(location.suffix.lower()):
        raise InputError(f"it is {kind}. To test it, {CALL_IT}")
    elif location.is_file():
        raise InputError(
            "it is a file. Give the whole folder that `save_pretrained` wrote. "
            f"To test any other kind of model, {CALL_IT}"
        )
