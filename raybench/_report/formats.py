"""Results as CSV, JSON, Markdown and LaTeX. In each, users' names stay plain text."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from raybench._report.table import MARK, Table
from raybench._wording import one_line

# Punctuation with a meaning inside a line, and what GitHub would turn into a link.
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$#@]|:(?=//)|(?<=www)\.")
_LATEX = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    # After `\\`, a bare [ or * would be read as part of that command.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        MARK: r"\dag{}",
    }
)


def as_json(rows: Iterable[dict[str, Any]], columns: Sequence[str]) -> str:
    full = [{name: row.get(name) for name in columns} for row in rows]
    return json.dumps(full, indent=2, allow_nan=False) + "\n"


def as_csv(rows: Iterable[dict[str, Any]], columns: Sequence[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_csv_field(row.get(name)) for name in columns] for row in rows)
    return text.getvalue()


def as_markdown(tables: Iterable[Table]) -> str:
    return "\n".join(map(_markdown_table, tables))


def as_latex(tables: Iterable[Table]) -> str:
    blocks, used = ["% Needs \\usepackage{booktabs}.\n"], Counter[str]()
    for table in tables:
        name = "-".join(re.findall("[a-z0-9]+", table.title.lower())) or "results"
        used[name] += 1
        blocks.append(_latex_table(table, name if used[name] == 1 else f"{name}:{used[name]}"))
    return "\n".join(blocks)


def _csv_field(value: Any) -> Any:
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False)
    return spreadsheet_text(one_line(value)) if isinstance(value, str) else value


def spreadsheet_text(text: str) -> str:
    """A spreadsheet runs a text that starts like a formula, unless an apostrophe comes first."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _markdown_table(table: Table) -> str:
    header, *rows = ([*map(markdown_text, line)] for line in table.lines())
    for row, cells in zip(table.rows, rows, strict=True):
        if row.aside:
            cells[:] = [cell and f"*{cell}*" for cell in cells]
    rule = [":--", *["--:"] * (len(header) - 1)]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *rows))
    heading = [f"### {markdown_text(table.title)}", f"{markdown_text(table.subtitle)}."]
    return "\n\n".join([*heading, grid, *map(markdown_text, table.footnotes)]) + "\n"


def _latex_table(table: Table, name: str) -> str:
    header, *rows = ([*map(_latex, line)] for line in table.lines())
    for row, cells in zip(table.rows, rows, strict=True):
        for at, entry in enumerate(row.entries, 1):
            if entry.is_best:
                cells[at] = cells[at].replace(entry.text, rf"\textbf{{{entry.text}}}", 1)
        if row.aside:
            cells[:] = [rf"\quad\textit{{{cells[0]}}}", *(rf"\textit{{{c}}}" for c in cells[1:])]
    caption = " ".join([f"{table.title}; {table.subtitle}.", *table.footnotes])
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_latex(caption)}}}",
        rf"\label{{tab:{name}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
        r"\toprule",
        " & ".join(header) + r" \\",
        r"\midrule",
        *(" & ".join(cells) + r" \\" for cells in rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text))


def _latex(text: str) -> str:
    # Two hyphens would join into a dash.
    return re.sub("-(?=-)", "-{}", one_line(text).translate(_LATEX))
