"""A search system's entry in a job."""

import re
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from raybench._errors import InputError
from raybench._keys import Unresolved
from raybench._schema import Name, Section
from raybench._store import Purpose
from raybench._systems.base import Request, System
from raybench._systems.pretrained.advice import CALL_IT
from raybench._systems.pretrained.catalogue import repository
from raybench._systems.pretrained.facts import SPLADE, ModelFacts
from raybench._systems.pretrained.files import MODULES
from raybench._systems.pretrained.resolving import PretrainedSpec, find_pretrained
from raybench._systems.retrieval.bm25 import BM25, Bm25
from raybench._systems.retrieval.embedding import Embedding
from raybench._systems.retrieval.reranked import Reranked
from raybench._systems.retrieval.searcher import Corpus
from raybench._tasks import TASKS, Task
from raybench._training.recipe import Recipe, pick

#: Its instruction-tuned kin take an instruction that depends on the task.
_E5 = re.compile(r"(?i)(?<![a-z0-9])e5(?:[-_](?:small|base|large)|$)(?!.*instruct)")


class RerankSpec(Section):
    path: Name
    """A cross-encoder: a Hub id, or a folder relative to the job file."""
    revision: Name | None = None
    """On the Hub: a branch, a tag or a commit. By default, `main` as the store first met it."""
    depth: Annotated[int, Field(ge=2, le=1000)] = 20
    """How many of the best documents it puts in a new order."""


def _by_path(given: Any) -> Any:
    return {"path": given} if isinstance(given, str) else given


class SearchSpec(PretrainedSpec):
    systems = (Bm25, Embedding, Reranked)

    path: Name
    """`bm25`, or a sentence-transformers model: a Hub id, or a folder relative to the job file."""
    query_prefix: str | None = None
    """Put before each query, with no typos. By default the model's own, as e5's `query: `."""
    document_prefix: str | None = None
    """The same for documents."""
    rerank: Annotated[RerankSpec | None, BeforeValidator(_by_path)] = None
    """A second stage, as a path or a mapping."""

    @classmethod
    def accepts(cls, keys: Mapping[str, Any], task: str | None) -> bool:
        path = keys.get("path") or keys.get("name")
        has_corpus = task is not None and TASKS[task].columns.has_corpus
        return has_corpus or path == BM25 or not {"query_prefix", "rerank"}.isdisjoint(keys)

    @property
    def has_a_query_encoder(self) -> bool:
        return self.path != BM25 and not self.rerank

    def reference(self, task: Task) -> str:
        first = repository(self.path, task.name)
        return f"{first}, then {self.rerank.path}" if self.rerank else first

    def resolve(self, request: Request) -> System:
        library = "bm25s" if self.path == BM25 and not self.rerank else "sentence_transformers"
        if request.pins.purpose is not Purpose.READ and not find_spec(library):
            raise InputError(f"it needs {library}: pip install 'raybench[search]'.")
        corpus, precision = self._corpus(request), request.training.get("precision", "auto")
        if corpus and self.path == BM25:
            first: Bm25 | Embedding = Bm25(corpus, any_script=_has_other_scripts(request))
        else:
            model, facts = find_pretrained(self.path, self.revision, request, MODULES)
            if facts:
                _refuse_other_retrievers(self.path, facts)
            if facts and facts.trained_heads:
                raise InputError(
                    "it has a head that scores texts, so it is no embedding model. Give a "
                    "cross-encoder as another model's `rerank`."
                )
            prefixes = self._prefixes(facts, has_corpus=corpus is not None)
            recipe = pick(Recipe, {**request.task.defaults, **request.training})
            first = Embedding(corpus, model, precision, *prefixes, recipe)
        if not self.rerank:
            return first
        model, facts = find_pretrained(self.rerank.path, self.rerank.revision, request, MODULES)
        if facts and not ("value" in facts.trained_heads and len(facts.outputs) == 1):
            raise InputError(
                f"{self.rerank.path} has no trained head that gives one score, so it would rerank "
                "at random. Give a cross-encoder, such as cross-encoder/ms-marco-MiniLM-L6-v2."
            )
        return Reranked(first, model, self.rerank.depth, precision)

    def _prefixes(
        self, facts: ModelFacts | None, *, has_corpus: bool
    ) -> tuple[str | None, str | None]:
        """e5 was trained with prefixes that its files do not state."""
        if not _E5.search(Path(self.path).name) or (facts and facts.has_prompts):
            return self.query_prefix, self.document_prefix
        query, document = self.query_prefix, self.document_prefix
        return (
            "query: " if query is None else query,
            "passage: " if document is None and has_corpus else document,
        )

    def _corpus(self, request: Request) -> Corpus | None:
        """None for pairs of texts, which an embedding model compares by cosine."""
        dataset, task = request.dataset, request.task
        if not task.columns.has_corpus:
            has_pairs = task.has_a_number and (not dataset or dataset.inputs[1:])
            if self.path == BM25 or self.rerank or not has_pairs:
                also = "" if self.path == BM25 or self.rerank else ", or `regression` on pairs"
                raise InputError(f"this kind of model does only `retrieval`{also}.")
            return None
        if not dataset:
            return Corpus(Unresolved("corpus"))
        if not dataset.corpus:
            raise InputError("it has nothing to search. Give the data set a `corpus`.")
        return Corpus(request.shards["corpus"], dataset.corpus.rows)

    @model_validator(mode="before")
    @classmethod
    def _is_only_tested(cls, given: Any) -> Any:
        return given | {"finetune": False} if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _bm25_takes_no_prefix(self) -> Self:
        if self.path == BM25 and (self.query_prefix or self.document_prefix or self.revision):
            raise InputError("`bm25` takes no prefix or `revision`. Remove it.")
        return self


def _refuse_other_retrievers(path: str, facts: ModelFacts) -> None:
    # Without its modules, only its name tells SPLADE from the masked language model that it was.
    is_named_splade = "splade" in Path(path).name.lower() and "modules.json" not in facts.files
    if kind := facts.other_retriever or (SPLADE if is_named_splade else None):
        raise InputError(
            f"it is {kind}, and raybench itself searches only with one dense vector for each text. "
            f"To test it, {CALL_IT}"
        )


def _has_other_scripts(request: Request) -> bool | None:
    """A few foreign names in an English corpus leave its scores as MTEB has them."""
    corpus = request.dataset.corpus if request.dataset else None
    return True if corpus and corpus.in_other_scripts > corpus.rows / 100 else None
