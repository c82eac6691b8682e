"""Language models that are asked with a prompt, on this machine or behind a server."""
