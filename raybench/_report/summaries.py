"""Moved to `tables.summaries`."""

from raybench._report.tables.summaries import wide_table

__all__ = ["wide_table"]
