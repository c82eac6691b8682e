"""Estimating how many typos a text has, and learning them from corrections."""
