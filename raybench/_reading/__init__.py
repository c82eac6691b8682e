"""From a stored reply to an answer, or to a named fault. Nothing here calls a system.

`reader` is what all readers share: it sets `thinking` aside, and looks through the `prose` around
an answer. There is a reader for `labels`, `choices`, `numbers`, `json_values` and `texts`, and
`solutions` picks one by the form of the gold answer. `calls` reads tool calls.
"""
