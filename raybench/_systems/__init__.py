"""The systems that can be tested. `kinds.py` lists them, and `base.py` says what each provides."""
