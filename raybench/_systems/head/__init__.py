"""A transformer with a head for the task, either fine-tuned here or tested as it is.

Only `spec.py` needs pydantic, so that training and prediction run on a bare GPU machine.
"""
