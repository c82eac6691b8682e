"""The verdict: what to ship, and why, in sentences."""

from raybench._report.verdict.advice import (
    TO_LABEL,
    print_verdicts,
    review_command,
    unused_review_name,
    verdicts,
)
