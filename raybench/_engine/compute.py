"""Running trials on Ray."""

import sys
from contextlib import redirect_stdout, suppress

from raybench._activity import stage
from raybench._console import say
from raybench._engine import ahead, nodes, preflight
from raybench._engine.connect import connected
from raybench._engine.context import SweepContext
from raybench._engine.placement import placements
from raybench._engine.progress import Progress
from raybench._engine.shards import ray_data
from raybench._engine.sweep import sweep
from raybench._job import Resources
from raybench._plan import Plan, Trial
from raybench._store import Store
from raybench._systems.worker import Worker
from raybench._trials.shards import shards_of, write_shards


def compute(
    plan: Plan, trials: list[Trial], resources: Resources, store: Store, progress: Progress
) -> None:
    """The store must already hold the plan and its clean shards."""
    # Ray prints its news of lost workers to standard output, which is for results.
    with redirect_stdout(sys.stderr), connected() as embedded:
        cluster = nodes.at_its_largest([] if embedded else nodes.node_types())
        placed = placements(plan, resources, cluster)
        bad_nodes = () if embedded else preflight.bad_nodes(store, plan.key)
        context = SweepContext(store, plan.key, placed, cluster, embedded, bad_nodes)
        if embedded and any(map(context.uses_gpu, trials)):
            preflight.check_a_gpu()
        _announce(plan, trials, context)
        try:
            _copy_local_files(trials, context, share=not embedded)
            shards = shards_of(trials)
            mapper = ray_data(store, plan, shards, context.cores_for_text, bad_nodes)
            write_shards(store, plan, shards, trials[0].noises, mapper)
            ahead.tokenise(plan, trials, context)
            ahead.build_indexes(trials, context)
            ahead.share_test_sets(plan, trials, context)
            stage("Starting the workers and loading the models")
            sweep(trials, context, progress)
        finally:
            stage("Stopping the workers")
            context.remove_scratch()
            nodes.on_other_nodes(context.remove_scratch, timeout=10)
            with suppress(OSError):
                store.remove_prepared(context.name)


def _announce(plan: Plan, trials: list[Trial], context: SweepContext) -> None:
    kinds = {context.placement(trial): trial.fit.system.kind for trial in trials}
    for placement, kind in kinds.items():
        each = f"Each {plan.fit_noun}" + (f" of a {kind} model" if len(kinds) > 1 else "")
        say(f"{each} gets {placement}, and there is room for {placement.trials} at a time.")


def _copy_local_files(trials: list[Trial], context: SweepContext, *, share: bool) -> None:
    """From here on, the user may replace the originals. Other nodes get them from the store."""
    store = context.store
    for local in {local for trial in trials for local in trial.local_files}:
        stage(f"Copying {local.folder}")
        copy = Worker(store, context.scratch()).copy_of(local)
        if share and not store.model(local.digest):
            store.save_model(local.digest, {name: copy / name for name in local.names})
