"""Users' files and Hub sets, read into one Arrow schema per task."""

from raybench._data.entities import SENTENCE
from raybench._data.files import extension
from raybench._data.formats import FORMATS
from raybench._data.ingestion import every_label, ingest
from raybench._data.queries import RETRIEVAL_ROLES
from raybench._data.rewriting import rewrite_texts
from raybench._data.slices import slice_column
from raybench._data.source import Dataset, Format, Source, Split
from raybench._data.texts import read_texts

__all__ = [
    "FORMATS",
    "RETRIEVAL_ROLES",
    "SENTENCE",
    "Dataset",
    "Format",
    "Source",
    "Split",
    "every_label",
    "extension",
    "ingest",
    "read_texts",
    "rewrite_texts",
    "slice_column",
]
