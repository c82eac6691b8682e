"""Users' files and Hub sets, read into one Arrow schema per task.

A `Source` says what to read. `formats` finds each role's column (`columns`) in a file (`files`) and
gives raw records, `parsing` converts their values, and `ingestion` writes the splits as Parquet
`parts`. `retrieval` adds a search system's corpus and judgements. `texts` serves the commands that
need a file's texts and no task.
"""

from raybench._data.files import extension
from raybench._data.formats import FORMATS
from raybench._data.ingestion.ingest import every_label, ingest, reads_alike
from raybench._data.ingestion.slices import slice_column
from raybench._data.parsing import values
from raybench._data.parsing.labels import in_one_spelling
from raybench._data.parsing.tags import Tags
from raybench._data.source import Dataset, Format, Source, Split
from raybench._data.texts.marked_corrections import read_marked
from raybench._data.texts.reading import each_text, read_texts
from raybench._data.texts.rewriting import rewrite_texts
