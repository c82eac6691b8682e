"""The built-in spelling corrector, what it knows, and the defence that runs it."""
