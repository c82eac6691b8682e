"""A user's own Python function: a list for each input in, an answer for each example out."""
