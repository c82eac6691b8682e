"""The report as one HTML page, and the sections that only it has."""

from raybench._report.page.render import html_report
