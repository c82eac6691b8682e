"""A file's texts without a task: read for `raybench estimate`, rewritten for `raybench noise`."""
