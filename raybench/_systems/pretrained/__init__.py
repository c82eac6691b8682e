"""Hugging Face models: resolving a name to its files, checking those, and loading them."""
