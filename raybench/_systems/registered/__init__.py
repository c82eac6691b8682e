"""A model that MLflow holds, of any flavour. It is tested as a function is."""
