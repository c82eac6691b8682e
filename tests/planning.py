"""Plans for jobs whose files need not exist, given made-up facts about their data and models."""

from dataclasses import asdict

from raybench._defenses.base import DefenseRequest
from raybench._job import dataset_entries, folder_of
from raybench._keys import make_key
from raybench._plan import Inputs
from raybench._store import Pins, Purpose, Store
from raybench._systems.base import Request


def inputs_of(job, datasets, noises, facts_of):
    """`facts_of` takes a model's path, and gives what the Hub would have said of it."""
    pins, systems = Pins(Store("/nonexistent"), job.name, Purpose.READ), {}
    for entry in dataset_entries(job):
        name, task = entry.spec.name, entry.task
        for model in entry.models:
            path = model.spec.reference(task)
            pins.add(make_key("model", path), asdict(facts_of(path)))
            request = Request(task, datasets[name], model.training, folder_of(job), pins)
            systems[name, model.spec.name] = model.spec.resolve(request)
    request = DefenseRequest(folder_of(job), pins, {}, None, ())
    defenses = {
        (name, spec.name): defense
        for name in datasets
        for spec in job.defenses
        if (defense := spec.resolve(request))
    }
    return Inputs(datasets, noises, systems, defenses)
