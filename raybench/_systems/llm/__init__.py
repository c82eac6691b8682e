"""Language models: the prompt that any of them is asked with, and those that run here."""
