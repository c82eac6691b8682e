"""The one stage that reads a logged reply, whatever kind of system gave it."""
