"""Saved plans."""

from raybench._plan.saved_plans import SavedPlan

__all__ = ["SavedPlan"]
