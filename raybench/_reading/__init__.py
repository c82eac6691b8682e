"""From a stored reply to an answer, or to a named fault. Nothing here calls a system."""
