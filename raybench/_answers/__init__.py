"""Getting each reply only once: from the answer log, or else from the system."""
