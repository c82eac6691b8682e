"""Users' files and Hub sets, read into one Arrow schema per task."""

from raybench._data.files import extension
from raybench._data.formats import FORMATS
from raybench._data.ingestion.ingest import every_label, ingest, reads_alike
from raybench._data.ingestion.slices import slice_column
from raybench._data.source import Dataset, Format, Source, Split
from raybench._data.targets import values
from raybench._data.targets.labels import in_one_spelling
from raybench._data.targets.tags import Tags
from raybench._data.texts.marked_corrections import read_marked
from raybench._data.texts.reading import each_text, read_texts
from raybench._data.texts.rewriting import rewrite_texts
