"""From a data set's declaration to its splits as Parquet parts, without holding it in memory.

`ingest` drives the steps: `choosing` settles what the declaration leaves open, `records` reads a
file or a Hub split, `staging` checks and converts the records, and `sampling` splits and limits
them. The other modules each serve one key of a data set, such as `slices` or `typed`.
"""
