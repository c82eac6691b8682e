"""The command line. Each command imports what it needs when it runs, so `--help` is quick."""

import gc
import os
import sys
from typing import Annotated

import typer

from raybench import __version__
from raybench._cli import (
    audit,
    check,
    clean,
    estimate,
    examples,
    export,
    noise,
    plan,
    probe,
    report,
    results,
    run,
    status,
    ui,
)
from raybench._console import out, say
from raybench._errors import AnswerError, InputError
from raybench._signals import sigterm_as_ctrl_c

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in (
    audit.audit,
    run.demo,
    run.run,
    plan.plan,
    status.status,
    results.results,
    report.report,
    examples.examples,
    export.export,
    check.check,
    ui.ui,
    clean.clean,
    noise.noise,
    estimate.estimate,
    probe.probe,
):
    app.command()(_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        out.print(f"raybench {__version__}")
        raise typer.Exit


@app.callback()
def _raybench(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Measure what typos cost a text system."""


def main() -> None:
    # A large test set makes millions of small objects, and none of them is garbage.
    gc.set_threshold(100_000)
    # torch then asks for huge pages, and an audit's tensors cause far fewer page faults.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    try:
        with sigterm_as_ctrl_c():
            app(prog_name="raybench")
    except InputError as error:
        say(f"Error: {error}", "red")
        sys.exit(2)
    except (AnswerError, FloatingPointError) as error:
        say(f"Error: {error}", "red")
        sys.exit(1)
    except OSError as error:
        say(f"Error: {error}. Finished work is kept: run the same command again to go on.", "red")
        sys.exit(1)
    finally:
        # Python would spend a second on looking for garbage as it exits.
        gc.freeze()
