"""The words that the spell-checker leaves for a user, in what is scored and what is exported."""

import json

import pytest

from raybench._defenses.spellcheck.corrector import Corrector
from raybench._errors import InputError
from raybench._job import Job
from tests.studies import invoke, job_keys, run_here, write_job

pytestmark = pytest.mark.long

MODELS = [{"name": "bot", "python": "bot.py:first"}]
TRAFFIC = [
    *("my kettel broke", "the kettel leaks", "a kettel arrived", "our kettel works"),
    *("my lampp is broken", "where is my acount", "I am Okonkwo, card 4111 1111"),
]


def test_protected_and_common_words_stay_and_private_ones_are_not_exported(tmp_path):
    (tmp_path / "bot.py").write_text("def first(texts): return [t.split()[1] for t in texts]")
    (tmp_path / "messages.txt").write_text("\n".join(TRAFFIC))
    (tmp_path / "products.txt").write_text("\ufeffLampp 3000\r\n\r\n")
    dataset = {"name": "traffic", "task": "classification", "test": "messages.txt"}
    defenses = [{"name": "spellcheck", "protect": "products.txt"}]
    job = write_job(tmp_path, MODELS, [0], dataset, defenses=defenses)
    results = run_here(job, tmp_path / "store")
    scored = results.store.examples(results.plan.test_shard(results.all[0].cell).key)
    expected = [text.replace("acount", "account") for text in TRAFFIC]
    assert scored["text"].to_pylist() == expected

    assert invoke("export", job, "-o", tmp_path / "out", "--defense", "spellcheck").exit_code == 0
    known = json.loads((tmp_path / "out/dictionary.json").read_text())
    assert (known["own"], set(known["habits"])) == ({}, {"kettel", "lampp"})
    assert list(map(Corrector(**known), TRAFFIC)) == expected
    unaware = Corrector(**known | {"habits": {}})
    assert unaware("the kettel and my lampp") == "the kettle and my lamp"


def test_only_the_spell_checker_takes_protect():
    defenses = [{"python": "clean.py:tidy", "protect": "products.txt"}]
    with pytest.raises(InputError, match="are for the spell-checker"):
        Job(**job_keys(MODELS, defenses=defenses))
