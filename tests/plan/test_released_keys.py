"""Keys and digests never move: a store's finished work would be computed again."""

import json
import shutil
from dataclasses import fields
from pathlib import Path

import pytest

from raybench import Job
from raybench._defenses.function import OwnDefense
from raybench._defenses.spec import DEFENSES
from raybench._keys import digest_files, make_key
from raybench._noise import load_noise
from raybench._plan import Fit, Shard, make_plan
from raybench._plan.plan import Hardening, Prediction, Search, Typos
from raybench._store import Purpose, Store
from raybench._study.resolving.resolver import Resolver
from raybench._systems.kinds import SPECS
from raybench._systems.llm.prompt import Prompt
from raybench._systems.llm.queries import Conversation, Query
from raybench._systems.pretrained import files
from raybench._systems.pretrained.resolving import Pretrained
from raybench._systems.retrieval.searcher import Corpus
from raybench._systems.retrieval.vectors import Vectors
from raybench._training.recipe import Recipe, Settings
from tests.studies import DATA

RELEASED = Path(__file__).with_name("released")
KEYS = json.loads((RELEASED / "keys.json").read_text())
#: The first release trained these with an old head's weights under other labels' names.
SPOILED = {"sample acme/reversed", "sample acme/other-names"}

#: For each class, the fields that are in its key and those that are not. A new field must be added
#: here. If it is hashed, it needs the default None, which keeps the keys that were released.
FIELDS = {
    "Typos": ("noise levels fields seed epoch rate", "name"),
    "Spellcheck": (
        "version vocabulary language dictionary keep habits own_slips protect traffic of_a_corpus",
        "",
    ),
    "OwnDefense": ("function", ""),
    "Shard": ("split task data task_version typos defense typed", "inputs characters rows"),
    "Fit": ("task task_version system train seed hardening", ""),
    "Hardening": ("version recipe shards", ""),
    "Prediction": ("shard options search scoring", ""),
    "Search": ("version queries confirms", ""),
    "Pretrained": ("revision base", "path local files size merged"),
    "Recipe": ("epochs learning_rate batch_size", ""),
    "Settings": ("max_length max_summary_length precision", ""),
    "Encoder": (
        "loop_version model settings labels recipe kept_outputs trains_on_invisible_words",
        "tests_on_invisible_words output_names head_note beams sums_outputs",
    ),
    "LocalModel": ("model prompt chat precision has_long_rope", ""),
    "ServedModel": ("url model version prompt chat edition", "limits api_key_env"),
    "Prompt": (
        "version template system shots shots_from max_new_tokens words ends_labels options "
        "tools reply hard_limit",
        "may_think",
    ),
    "Query": ("conversation candidate max_new_tokens ends", "has_room"),
    "Conversation": ("system shots prompt history tools", "cuttable"),
    "Service": ("url request reply headers version classes labels edition", "limits"),
    "Corpus": ("shard", "documents"),
    "Bm25": ("corpus bm25_version any_script", ""),
    "Vectors": ("corpus model precision document_prefix", ""),
    "Embedding": ("corpus model precision query_prefix document_prefix", "recipe"),
    "Reranked": ("first model depth precision", ""),
    "Function": (
        "digest attribute version classes labels place edition",
        "file folder working_folder timeout live",
    ),
}
FIELDS["Registered"] = FIELDS["Function"][0], FIELDS["Function"][1] + " roles database"
CLASSES = [Typos, Search, Hardening, Shard, Fit, Prediction, Pretrained, Recipe, Settings]
CLASSES += [system for spec in SPECS for system in spec.systems]
CLASSES += [*DEFENSES.values(), OwnDefense, Prompt, Query, Conversation, Corpus, Vectors]


@pytest.fixture(scope="module")
def resolved(tmp_path_factory):
    folder = shutil.copytree(DATA, tmp_path_factory.mktemp("released") / "job")
    job, store = (
        Job.from_yaml(shutil.copy(RELEASED / "job.yaml", folder)),
        Store(folder / "store").for_writing(),
    )
    store.create()
    for path, facts in json.loads((RELEASED / "models.json").read_text()).items():
        pin = {"fingerprint": None, "version": "0.1.0", "facts": facts}
        store.save_pin(make_key("model", path), pin)
    resolver = Resolver(job, store, Purpose.RUN, folder / "scratch")
    with pytest.MonkeyPatch.context() as patch:
        # Only the default recipe and the version of the spell-checker have moved.
        patch.setattr("raybench._systems.encoder.spec.recipe_for", lambda *_: Recipe())
        patch.setattr("raybench._defenses.spellcheck.defense.SPELLCHECK_VERSION", 1)
        plan = make_plan(job, resolver.inputs())
    resolver.save()
    return plan, store


def test_data_digests(resolved):
    datasets = resolved[0].datasets.items()
    assert {name: [one.train.digest, one.test.digest] for name, one in datasets} == KEYS["digests"]


def test_the_keys_of_the_plan_its_pins_shards_and_predictions(resolved):
    plan, store = resolved
    assert plan.key == KEYS["plan"]
    assert all(store.pin(key) for key in KEYS["pins"] if not key.startswith("noise"))
    assert (sorted(plan.shards), sorted(plan.predictions)) == (KEYS["shards"], KEYS["predictions"])


@pytest.mark.parametrize("name", KEYS["fits"])
def test_a_fit_keeps_its_key_unless_its_old_head_spoiled_it(resolved, name):
    keys = {cell.fit for cell in resolved[0].cells if f"{cell.dataset} {cell.model}" == name}
    assert len(keys) == len(KEYS["fits"][name])
    assert keys & set(KEYS["fits"][name]) == (set() if name in SPOILED else keys)


@pytest.mark.parametrize("kind", KEYS["noises"])
def test_a_noise_keeps_its_identity(kind):
    assert load_noise(kind).identity == KEYS["noises"][kind]


def test_a_folders_digest(tmp_path):
    for name in "vocab.txt", "config.json", "model.safetensors", "README.md":
        (tmp_path / name).write_text(name)
    digest = digest_files(tmp_path / name for name in files.in_folder(tmp_path))
    assert digest == "022663c72fb64f50dfd20aaa1c0f1b878fd7e3a2f67567b31baac29c164bd8cc"


@pytest.mark.parametrize("kind", CLASSES, ids=lambda kind: kind.__name__)
def test_every_field_is_declared_hashed_or_not(kind):
    hashed = {field.name for field in fields(kind) if field.metadata.get("hashed", True)}
    others = {field.name for field in fields(kind)} - hashed
    assert [hashed, others] == [set(names.split()) for names in FIELDS[kind.__name__]]
