"""Typos as some people really make them, from a profile of their corrections."""
