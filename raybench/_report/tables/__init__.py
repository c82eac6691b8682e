"""The tables of a job's results. The terminal, the page, Markdown and LaTeX all show these."""

from raybench._report.tables.scores import print_tables, score_tables
