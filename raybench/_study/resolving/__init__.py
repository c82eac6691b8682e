"""Finding out what a job's names stand for: its data, its noise and its systems."""

from raybench._study.resolving.resolver import Resolver

__all__ = ["Resolver"]
