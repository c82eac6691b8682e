"""Finding out what a job's names stand for: its data, its noise and its systems."""
