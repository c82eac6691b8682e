"""Systems behind a server."""
