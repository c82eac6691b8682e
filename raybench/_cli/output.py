"""The file that -o names. Its extension says whether it is a page or a figure."""

from pathlib import Path
from typing import TYPE_CHECKING

from raybench._console import say
from raybench._errors import InputError

if TYPE_CHECKING:
    from raybench._analysis.results import Results

_PAGES, _FIGURES = ("html", "htm"), ("pdf", "svg", "png")


def extension(output: Path) -> str:
    return output.suffix.lower().removeprefix(".")


def check_figure_path(output: Path) -> None:
    if extension(output) not in _FIGURES:
        raise InputError(f"-o {output} is no kind of figure. End the name in .pdf, .svg or .png.")


def check_report_path(output: Path) -> None:
    if extension(output) in (*_PAGES, *_FIGURES):
        return
    advice = "End the name in .html, or for the curves alone in .pdf, .svg or .png."
    # A wrong tab completion after -o must not overwrite the job file or its data.
    if output.is_file() and output.stat().st_size:
        raise InputError(f"-o {output} would replace a file that is no page. {advice}")
    if extension(output):
        raise InputError(f"-o {output} is no kind of file that raybench writes. {advice}")


def report_file(results: "Results", output: Path, at: float | None = None) -> bytes:
    if extension(output) in _FIGURES:
        from raybench._report.plot import curves_image

        return curves_image(results, extension(output))
    from raybench._report.page import html_report

    return html_report(results, at).encode()


def write_file(output: Path, content: bytes) -> None:
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}. Give another -o.") from None
    say(f"Wrote {output}")
