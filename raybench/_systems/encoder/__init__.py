"""A transformer with a head for the task, either fine-tuned here or tested as it is.

`model.py`, `predict.py` and what they import need no pydantic, so they run on a bare GPU machine.
"""
