"""The plot and the report that a run leaves in the store."""

import re
from functools import cached_property

from raybench import __version__
from raybench._analysis.results import Results
from raybench._keys import make_key


class Pages:
    def __init__(self, results: Results) -> None:
        self.results = results

    def html(self) -> str:
        return self._html

    def save(self) -> tuple[str, str]:
        """Where the plot and the report are. They are drawn again only if the results changed."""
        from raybench._report.plot import curves_image

        store, plan = self.results.store, self.results.plan
        folder = re.sub(r"[^a-z0-9]+", "-", plan.name.lower()).strip("-")[:40]
        if folder != plan.name:
            folder = make_key(folder or "job", plan.name)
        sources = [
            [result.score.path, result.score.record] if result.score else result.failure
            for result in self.results.all
        ]
        reviews = map(self.results.comparisons.reviews, plan.datasets)
        labels = [[found.labels, sorted(found.skipped)] for found in reviews]
        command = self.results.command("report", {})
        source = make_key(
            "results", [__version__, plan.key, sources, labels, command and command.from_anywhere]
        )
        if not store.has_reports(folder, source):
            image = curves_image(self.results, "png")
            pages = {"curves.png": image, "report.html": self.html().encode()}
            store.save_reports(folder, source, pages)
        return store.locate_report(folder, "curves.png"), store.locate_report(folder, "report.html")

    @cached_property
    def _html(self) -> str:
        from raybench._report.page import html_report

        return html_report(self.results)
