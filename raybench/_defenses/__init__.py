"""What may be done to a text before a system reads it."""
