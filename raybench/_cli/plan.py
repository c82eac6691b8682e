"""`raybench plan`."""

from raybench._cli.options import JobFile, StoreOption
from raybench._console import out, say
from raybench._wording import printable


def plan(job: JobFile, store: StoreOption = None) -> None:
    """Validate a job, and show what it read, what is left to do and what that will cost."""
    from raybench._activity import showing_activity
    from raybench._job import Job
    from raybench._store import Purpose
    from raybench._study.forecast import forecast, states, what_was_read
    from raybench._study.preparing import say_notes
    from raybench._study.reading import read_results

    with showing_activity("Reading the job"):
        results = read_results(Job.from_yaml(job), store, Purpose.PLAN)
    for line in states(results):
        out.print(printable(line.replace("\n", " ")), soft_wrap=True)

    for line in what_was_read(results.plan):
        say(line)
    say_notes(results.plan)
    names = dict.fromkeys(cell.dataset for cell in results.plan.cells)
    if unread := [name for name in names if name not in results.plan.datasets]:
        say(f"Not fetched until the job runs: {', '.join(unread)}.")
    for line in forecast(results):
        say(line)
