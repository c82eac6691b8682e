"""The probe: which layers of a model recover a misspelt word."""
