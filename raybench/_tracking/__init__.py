"""All the code that uses MLflow, which mirrors the store and can be rebuilt from it."""
