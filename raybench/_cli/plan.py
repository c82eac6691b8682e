"""`raybench plan`."""

from collections import Counter

from raybench._cli.options import JobFile, StoreOption
from raybench._console import out, say
from raybench._wording import printable


def plan(job: JobFile, store: StoreOption = None) -> None:
    """Validate a job, and show what it read, what is left to do and what that will cost."""
    from raybench._activity import showing_activity
    from raybench._job import Job
    from raybench._store import Purpose
    from raybench._study.forecast import forecast, what_was_read
    from raybench._study.preparing import say_notes
    from raybench._study.reading import read_results
    from raybench._wording import counted

    with showing_activity("Reading the job"):
        results = read_results(Job.from_yaml(job), store, Purpose.PLAN)
    counts = Counter({"done": 0, "failed": 0, "to do": 0})
    for of_fit in results.by_fit().values():
        failure = next((result.failure for result in of_fit if result.failure), None)
        missing = {result.cell.prediction for result in of_fit if not result.score}
        state = "failed" if failure else "to do" if missing else "done"
        counts[state] += 1
        line = f"{state:8}{results.plan.title(of_fit[0].cell)}"
        if failure:
            line += f": {failure}"
        elif missing and of_fit[0].fit and of_fit[0].fit.whole:
            line += f": no training, only {len(missing)} more to predict"
        out.print(printable(line.replace("\n", " ")), soft_wrap=True)
    total = counted(counts.total(), results.plan.fit_noun)
    out.print(f"{total}: " + ", ".join(f"{n} {state}" for state, n in counts.items()))

    for line in what_was_read(results.plan):
        say(line)
    say_notes(results.plan)
    names = dict.fromkeys(cell.dataset for cell in results.plan.cells)
    if unread := [name for name in names if name not in results.plan.datasets]:
        say(f"Not fetched until the job runs: {', '.join(unread)}.")
    for line in forecast(results):
        say(line)
