"""The most that one input may hold. docs/reference/data.md states each of these."""

#: Characters in one text, or in one sentence of tokens.
TEXT = 1_000_000
#: Characters in one line or row, which may hold several texts, escaped.
LINE = 10_000_000
#: Lines in one row of a delimited file.
ROW_LINES = 1_000_000
#: Cells in one row that may be a header.
COLUMNS = 100_000
#: Characters in a JSON document, which is parsed whole.
DOCUMENT = 100_000_000
#: Keys and values in a YAML document, with every alias written out.
YAML_NODES = 1_000_000
#: Bytes in a workbook once it is unpacked.
WORKBOOK = 500_000_000
#: Distinct labels in one data set.
LABELS = 100_000
#: Lines in which a table's header is looked for.
HEAD = 50
#: Characters in a text that `typed` has otherwise. Comparing them takes quadratic time.
TYPED = 100_000
