"""Writing an embedding model for use without raybench."""

from pathlib import Path

from raybench._systems.base import Usage
from raybench._systems.search.embedding import Embedding
from raybench._systems.search.networks import Encoder
from raybench._systems.worker import Worker

_LOAD = """from sentence_transformers import SentenceTransformer

model = SentenceTransformer(FOLDER)

"""
_QUERY = """
def embed_query(text):
    \"""Rank documents by `model.similarity` of this vector and theirs.\"""
    return model.encode_query(text, prompt={prefix!r})
"""
_PAIR = """
def predict(*texts):
    first, second = model.encode(list(texts), prompt={prefix!r}, normalize_embeddings=True)
    return float(first @ second)
"""


def export_embedding(
    system: Embedding, worker: Worker, weights: Path | None, folder: Path
) -> Usage:
    Encoder(weights or system.model.fetch(worker), "fp32", worker).save(folder)
    packages = ("sentence-transformers",)
    if system.corpus is None:
        return Usage(packages, _LOAD + _PAIR.format(prefix=system.query_prefix))
    notes = []
    if weights:
        notes.append(
            "This model is for queries only. Keep the index that you have, and embed new documents "
            "with the original model. Its vocabulary may hold misspelt parts of words from the "
            "corpus and the training queries."
        )
    if system.document_prefix:
        notes.append(f"Documents were embedded with the prefix {system.document_prefix!r}.")
    code = _LOAD + _QUERY.format(prefix=system.query_prefix)
    return Usage(packages, code, "embed_query", tuple(notes))
