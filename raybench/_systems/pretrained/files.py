"""Finding a model's files, on the Hub or in a folder. A repository's code is never fetched."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatch
from pathlib import Path

from raybench._errors import InputError

_SETTINGS = ("*.json", "*.txt", "*.model", "*.spm", "*.codes")
_SAFETENSORS, _PICKLES = "model*.safetensors", "pytorch_model*.bin"
_OWN = (*_SETTINGS, _SAFETENSORS, _PICKLES)
ADAPTER, ADAPTER_WEIGHTS = "adapter_config.json", ("adapter_model.safetensors", "adapter_model.bin")
#: A model with a head never reads these, so they are no part of its digest.
CHAT_TEMPLATES = ("*.jinja",)
#: The folders of a sentence-transformers model's modules, such as 1_Pooling.
MODULES = tuple(f"[0-9]*_*/{name}" for name in _OWN)
#: Some such models also have a router's modules, such as query_0_Dense, and a chat template.
_RARER_MODULES = (
    *(f"{parent}*_[0-9]*_*/{name}" for parent in ("", "[0-9]*_*/") for name in ("*.jinja", *_OWN)),
    *CHAT_TEMPLATES,
)


def needed(names: Iterable[str], also: Sequence[str] = ()) -> list[str]:
    """The files that loading reads: config, tokenizer and one copy of the weights."""
    names, also = list(names), (*also, *_RARER_MODULES) if also == MODULES else also
    weights = _SAFETENSORS if any(_matches(name, _SAFETENSORS) for name in names) else _PICKLES
    adapter = [name for name in ADAPTER_WEIGHTS if name in names and ADAPTER in names][:1]
    patterns = *_SETTINGS, *also, weights, *adapter
    return sorted(name for name in names if any(_matches(name, pattern) for pattern in patterns))


def _matches(name: str, pattern: str) -> bool:
    return name.count("/") == pattern.count("/") and fnmatch(name, pattern)


def has_weights(names: Iterable[str]) -> bool:
    patterns = _SAFETENSORS, _PICKLES, *ADAPTER_WEIGHTS
    return any(Path(name).match(pattern) for name in names for pattern in patterns)


def in_folder(folder: Path, also: Sequence[str] = ()) -> list[str]:
    paths = (
        path for depth in ("*", "*/*", "*/*/*") for path in folder.glob(depth) if path.is_file()
    )
    return needed((path.relative_to(folder).as_posix() for path in paths), also)


def latest(
    repository: str, also: Sequence[str] = (), revision: str | None = None
) -> tuple[str, list[str]]:
    """The commit that a Hub model's branch or tag stands for, and its files."""
    import httpx2
    import huggingface_hub as hub

    try:
        info = hub.model_info(repository, revision=revision, timeout=15)
        names = needed((file.rfilename for file in info.siblings or []), also)
        # The cache notes a branch's commit, for use offline, only when a file is fetched by branch.
        for name in names[:1]:
            hub.hf_hub_download(repository, name, revision=revision)
    except hub.errors.RevisionNotFoundError:
        raise InputError(f"the Hub has no revision {revision!r} of {repository}.") from None
    except (OSError, ValueError, httpx2.HTTPError) as error:
        cached = _cached(repository, revision, _reason(error))
        return cached.name, in_folder(cached, also)
    return str(info.sha), names


def download(repository: str, revision: str, names: Sequence[str]) -> Path:
    """The folder of a Hub model at one commit. Cached files need no network."""
    import httpx2
    import huggingface_hub as hub

    try:
        paths = [hub.hf_hub_download(repository, name, revision=revision) for name in names]
    except httpx2.TransportError as error:
        # As an OSError, a dropped connection is tried again like any other passing fault.
        raise ConnectionError(f"the download of {repository} broke off: {error}") from error
    return Path(paths[0]).parents[names[0].count("/")]


def _cached(repository: str, revision: str | None, reason: str) -> Path:
    """The folder of the commit that the cache notes for the revision, or else of its only one."""
    from huggingface_hub import constants

    cache = Path(constants.HF_HUB_CACHE, "--".join(["models", *repository.split("/")]))
    usable = {copy.name: copy for copy in cache.glob("snapshots/*") if has_weights(in_folder(copy))}
    if not usable:
        raise InputError(
            "it is neither a folder nor a model that the Hugging Face Hub would give "
            f"({reason}). Check the spelling, your connection and, for a private model, HF_TOKEN."
        )
    noted = cache / "refs" / (revision or "main")
    commit = noted.read_text().strip() if noted.is_file() else revision
    if revision is None and len(usable) == 1:
        [commit] = usable
    if commit not in usable:
        raise InputError(
            f"the Hub gave no answer ({reason}), and the cache does not say which of its copies is "
            f"{revision or 'main'!r}. Give one of these as `revision`: {', '.join(sorted(usable))}."
        )
    return usable[commit]


def _reason(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
