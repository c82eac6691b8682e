"""The job file: its schema, and the catalogue of data sets that it can name."""

from raybench._job.benchmarks import DatasetEntry, ModelEntry, dataset_entries
from raybench._job.datasets import FormatSpec
from raybench._job.job import Job, file_of, folder_of
from raybench._job.noises import REAL, NoiseSpec, named_noises
from raybench._job.paper import paper_score
from raybench._job.protocols import CLEAN, PROTOCOLS, hardening_levels
from raybench._job.sections import Check, Resources
