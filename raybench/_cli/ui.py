"""`raybench ui`."""

import signal
from contextlib import suppress
from typing import Annotated

import typer

from raybench._cli.options import StoreOption
from raybench._console import out, say, warn
from raybench._wording import printable

Port = Annotated[
    int | None, typer.Option(min=1, max=65535, help="By default 5000, or any that is free.")
]


def ui(store: StoreOption = None, port: Port = None) -> None:
    """Bring MLflow up to date with the store, and print the link that shows the curves."""
    from raybench._analysis.results import Results
    from raybench._plan.saved_plans import saved_plans
    from raybench._store import Store
    from raybench._study.pages import Pages
    from raybench._tracking.client import users_server
    from raybench._tracking.mirror import Mirror
    from raybench._tracking.ui import serving

    opened = Store(store)
    studies = [
        Results.read(saved.plan, opened, saved.content.get("job_file"))
        for saved in (saved_plans(opened) if opened.exists() else ())
        if saved.plan
    ]
    if not studies:
        say(f"There are no results in {opened}. Run a job first, or give its --store.", "red")
        raise typer.Exit(1)
    mirror = Mirror(opened)
    if fault := mirror.sync([(results, Pages(results).html) for results in studies]):
        warn(f"MLflow could not be brought up to date ({fault}).")
        raise typer.Exit(1)

    def print_links(server: str) -> None:
        # A later job of the same name takes the place of an earlier one.
        links = {
            (results.plan.name, title): link
            for results in studies
            for title, link in mirror.links(server, results).items()
        }
        for name in {results.plan.name for results in studies} - {name for name, _ in links}:
            say(f"\n{name} has no runs yet, or its experiment was deleted in MLflow.")
        for (name, title), link in links.items():
            say(f"\n{title}:")
            out.print(printable(f"{name}: {link}"), soft_wrap=True)

    if server := users_server():
        print_links(server)
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    say("Starting MLflow.")
    with suppress(KeyboardInterrupt), serving(opened, port) as (server, process):
        print_links(server)
        say("\nIf MLflow's assistant covers the chart, close its panel. Press Ctrl-C to stop.")
        process.wait()
