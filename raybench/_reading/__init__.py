"""From a stored reply to an answer, or to a named fault. Nothing here calls a system."""

#: Raise this when a change alters what is read from a reply. Replies are then read again.
READER_VERSION = 2
