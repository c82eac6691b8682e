"""The job file: its schema, and the catalogue of data sets and models that it can name."""

from raybench._job.benchmarks import Candidate, Resolved, benchmarks_of
from raybench._job.job import Job, folder_of
from raybench._job.noises import NoiseSpec, named_noises
from raybench._job.sections import Check, Resources

__all__ = [
    "Candidate",
    "Check",
    "Job",
    "NoiseSpec",
    "Resolved",
    "Resources",
    "benchmarks_of",
    "folder_of",
    "named_noises",
]
