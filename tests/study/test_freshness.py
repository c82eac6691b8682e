"""A result belongs to what gave it: a function or a server that has changed is tested again."""

import json
import os
import pathlib
import pickle
import random
import re
import shutil
import textwrap

import pytest

import raybench
from raybench._errors import AnswerError
from tests.studies import command, invoke, run_here, stored_bytes, write_job

pytestmark = pytest.mark.long

LABELS = ["fine", "late"] * 100
DATASET = {"name": "orders", "task": "classification", "test": "test.jsonl"}
CHECKS = [{"level": 0, "min_score": 0.75}, {"level": 10, "min_score": 0.5}]
#: Every function also notes what it is asked, in a file that it only writes.
COUNTING = """
def predict(texts):
    with open("asked.log", "a") as log:
        log.writelines(text + "\\n" for text in texts)
    return [answer(text) for text in texts]
"""
RIGHT = "'late' if 'late' in text else 'fine'"
#: Wrong on one text alone, which a sample would hardly find.
ALMOST = f"'fine' if text == 'order 151 is late' else {RIGHT}"
#: Reads a file where Python cannot see it, as ONNX Runtime or fastText would.
THROUGH_C = """
import ctypes
libc, buffer = ctypes.CDLL(None), ctypes.create_string_buffer(999)
libc.read(libc.open(b"weights.bin", 0), buffer, 999)
def answer(text): return eval(buffer.value)
"""


class Project:
    def __init__(self, folder):
        self.folder, self.store = folder, folder / "store"
        rows = ({"text": f"order {n} is {one}", "label": one} for n, one in enumerate(LABELS))
        self.write({"test.jsonl": "\n".join(map(json.dumps, rows))})
        self.set_job()

    def set_job(self, levels=(0, 10), model=None, **keys):
        models = [model or {"name": "bot", "python": "model.py:predict"}]
        self.job = write_job(self.folder, models, levels, DATASET, **{"checks": CHECKS} | keys)

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(exist_ok=True, parents=True)
            (self.folder / name).write_text(textwrap.dedent(text))

    def function(self, source, **files):
        self.write({"model.py": textwrap.dedent(source) + COUNTING, **files})

    def run(self):
        """The accuracy at each level."""
        return [result.score.record["accuracy"] for result in run_here(self.job, self.store).all]

    def asked(self):
        """Since the last call."""
        lines = (self.folder / "asked.log").read_text().splitlines()
        (self.folder / "asked.log").unlink()
        return len(lines)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


#: A function's source, the file that holds its rule, and that file's text around the rule.
SOURCES = {
    "data file": (
        "RULE = open('rule.txt').read()\ndef answer(text): return eval(RULE)",
        "rule.txt",
        "{}",
    ),
    "file opened on each call": ("def answer(text): return eval(open('r/1').read())", "r/1", "{}"),
    "module": ("from helper import answer", "helper.py", "def answer(text): return {}"),
    "module of a module": (
        "from shop import answer",
        "shop/deep.py",
        "def answer(text): return {}",
    ),
    "late import": (
        "def answer(text):\n  import helper\n  return helper.answer(text)",
        "helper.py",
        "def answer(text): return {}",
    ),
    "installed package": (
        "import sys\nsys.path.append('site-packages')\nfrom lib import answer",
        "site-packages/lib.py",
        "def answer(text): return {}",
    ),
}


@pytest.mark.parametrize("name", SOURCES)
def test_a_change_to_any_file_that_it_uses_is_found(project, capsys, name):
    source, file, around = SOURCES[name]
    project.function(
        source, **{file: around.format(RIGHT), "shop/__init__.py": "from .deep import *"}
    )
    assert project.run()[0] == 1
    assert invoke("check", project.job).exit_code == 0

    project.write({file: around.format(ALMOST)})
    before = stored_bytes(project.store)
    failed = invoke("check", project.job)
    assert failed.exit_code == 1
    assert f"bot has changed since its answers were stored: {file} differs" in failed.stderr
    assert stored_bytes(project.store) == before

    assert project.run()[0] == 199 / 200
    assert f"{file} differs. Its results on orders are computed again" in capsys.readouterr().err
    assert invoke("check", project.job).exit_code == 0
    assert raybench.load_results(project.job, project.store)[1]["value"] == 199 / 200


def test_an_edit_that_keeps_a_modules_size_and_time_is_found(project, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    project.function("from helper import answer")
    for words, accuracy in (
        ("'late' if 'late' in text else 'fine'", 1),
        ("'fine' if 'late' in text else 'late'", 0),
    ):
        project.write({"helper.py": f"def answer(text): return {words}"})
        os.utime(project.folder / "helper.py", (1e9, 1e9))
        assert project.run()[0] == accuracy


def test_a_newer_file_that_it_now_prefers_is_found(project):
    source = (
        "import glob\nRULE = open(max(glob.glob('v*'))).read()\ndef answer(text): return eval(RULE)"
    )
    project.function(source, v1=RIGHT)
    project.run()
    project.write({"v2": ALMOST})
    assert project.run()[0] == 199 / 200


@pytest.mark.parametrize(
    "rule",
    [
        "'fine'",
        f"({RIGHT}) if text.startswith('order ') else 'late'",
        f"({RIGHT}) if 'is' in text else 'late'",
    ],
    ids=["everywhere", "on misspelt texts", "on a few misspelt texts"],
)
@pytest.mark.parametrize("levels", [(0, 10), (0, 9)], ids=["same levels", "a new level"])
def test_a_change_that_no_file_shows_is_found_by_asking_again(project, tmp_path, rule, levels):
    project.function(THROUGH_C, **{"weights.bin": RIGHT})
    project.run()
    project.write({"weights.bin": rule})
    assert "asked again got another answer" in invoke("check", project.job).stderr
    project.set_job(levels)
    assert (
        run_here(project.job, project.store).rows()
        == run_here(project.job, tmp_path / "new").rows()
    )


#: Each reads its rule where Python's own `open` does not show it, and has code that writes one.
UNWATCHED = {
    "SQLite": (
        "import sqlite3\nRULE = sqlite3.connect('r').execute('select * from rules').fetchone()[0]",
        "import sqlite3\nwith sqlite3.connect('r') as db:\n"
        "  db.executescript('drop table if exists rules; create table rules(rule)')\n"
        "  db.execute('insert into rules values (?)', [RULE])\ndb.close()",
    ),
    "Arrow": (
        "import pyarrow as pa\nRULE = pa.OSFile('r').read().decode()",
        "pathlib.Path('r').write_text(RULE)",
    ),
    "its own cache": (
        "open('r', 'a').close()\nRULE = open('r').read()",
        "pathlib.Path('r').write_text(RULE)",
    ),
}


@pytest.mark.parametrize("name", UNWATCHED)
def test_one_changed_answer_of_a_quick_function_is_found(project, monkeypatch, name):
    reading, writing = UNWATCHED[name]
    monkeypatch.chdir(project.folder)
    project.function(f"{reading}\ndef answer(text): return eval(RULE)")
    exec(writing, {"RULE": RIGHT, "pathlib": pathlib})
    project.run()
    exec(writing, {"RULE": ALMOST, "pathlib": pathlib})
    assert "1 of 400 inputs" in invoke("check", project.job).stderr
    assert project.run()[0] == 199 / 200


def test_a_server_is_asked_for_more_answers_as_a_check_nears_its_limit(project, server):
    model, right = {"url": server.url, "model": "smol"}, server.word
    project.set_job(model=model, levels=[0], checks=[{"level": 0, "min_score": 0.5}])
    project.run()
    server.word = lambda prompt: "fine" if re.search("order 15[13] ", prompt) else right(prompt)
    assert invoke("check", project.job).exit_code == 0
    project.set_job(model=model, levels=[0], checks=[{"level": 0, "min_score": 0.995}])
    assert "2 of 200 inputs" in invoke("check", project.job).stderr
    assert project.run()[0] == 0.99


def test_a_change_during_an_unfinished_run_mixes_nothing(project):
    project.function(THROUGH_C, **{"weights.bin": "1 / 0 if '100' in text else 'fine'"})
    with pytest.raises(AnswerError):
        project.run()
    project.write({"weights.bin": RIGHT})
    assert project.run()[0] == 1


def test_a_file_that_is_replaced_while_it_runs_stops_the_run(project):
    source = """
        import os
        def answer(text):
            if text.startswith("order 7 "):
                os.system("echo 1 >> rule")
            return open("rule").read()[:4]
    """
    project.function(source, rule="fine")
    with pytest.raises(raybench.InputError, match="rule has changed since this run began"):
        project.run()


def test_a_quick_function_is_asked_again_once_for_all_its_answers(project, tmp_path, capsys):
    source = f"""
        import json, os, time
        if os.path.exists("state"):
            open("state").read()
        open("state", "w").write(str(time.time()))
        open("rule").read()
        def answer(text): return {RIGHT}
    """
    project.function(source, rule="")
    scores, _ = project.run(), project.asked()
    (project.folder / "rule").touch()
    assert project.run() == scores
    assert project.asked() == 400
    moved = Project(shutil.copytree(project.folder, tmp_path / "checkout"))
    assert invoke("check", moved.job).exit_code == 0
    assert moved.asked() == 400
    assert "changed" not in capsys.readouterr().err


def test_answers_that_vary_by_chance_are_kept_until_they_really_change(project, capsys):
    source = THROUGH_C + "import os, random\nrandom.seed(os.environ['SEED'])"
    project.function(
        source,
        **{
            "weights.bin": f"({RIGHT}) if random.random() < .7 else random.choice(['fine', 'late'])"
        },
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEED", "0")
        scores = project.run()
        for seed in "123":
            patch.setenv("SEED", seed)
            assert project.run() == scores
        assert "vary by chance" in capsys.readouterr().err
        project.write(
            {"weights.bin": "'fine' if 'late' in text or random.random() < 0.2 else 'late'"}
        )
        assert project.run()[0] < 0.2


def test_the_gate_fails_without_the_function_unless_it_is_told_to_trust_the_store(project):
    project.function(f"def answer(text): return {RIGHT}")
    project.run()
    (project.folder / "model.py").unlink()
    failed = invoke("check", project.job)
    assert (failed.exit_code, failed.stdout.count("FAIL")) == (1, 2)
    assert "there is no model.py" in failed.stderr
    assert invoke("check", project.job, "--as-stored").exit_code == 0


def test_results_whose_log_was_deleted_are_not_trusted(project, server):
    project.set_job(model={"url": server.url, "model": "smol"})
    project.run()
    shutil.rmtree(project.store / "answers")
    server.word = lambda _: "fine"
    assert project.run()[0] == 0.5


def test_an_audit_with_a_store_finds_the_change_too(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.function("from helper import answer")
    for rule, accuracy in (RIGHT, 1), ("'fine'", 0.5):
        project.write({"helper.py": f"def answer(text): return {rule}"})
        rows = raybench.audit("model.py:predict", "test.jsonl", levels=[0], store="store").rows
        assert rows[1]["value"] == accuracy


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"word": lambda prompt: "fine"}, "got another answer"),
        (
            {"word": lambda p: "late" if "is late" in p or "order" not in p else "fine"},
            "another answer",
        ),
        ({"listed": {"id": "smol", "root": "acme/v2"}}, "the model that the server lists differs"),
        ({"says": {"model": "smol-2"}}, "now come from 'smol-2', and no longer from 'smol-1'"),
    ],
)
def test_a_server_with_another_model_is_tested_again(project, server, change, said):
    project.set_job(model={"url": server.url, "model": "smol"})
    server.says = {"model": "smol-1"}
    project.run()
    whole = len(server.requests)
    assert invoke("check", project.job).exit_code == 0
    # The check at level 10 passes narrowly, so it needs a larger sample than the least.
    assert len(server.requests) - whole < whole / 4

    vars(server).update(change)
    assert said in invoke("check", project.job).stderr
    server.requests.clear()
    project.run()
    assert len(server.requests) >= whole


def test_a_server_that_words_each_reply_anew_is_not_tested_again(project, server):
    project.set_job(model={"url": server.url, "model": "smol"})
    right, chance = server.word, random.Random(0)
    server.word = lambda prompt: f"{right(prompt)}, says {chance.getrandbits(40):x}"
    project.run()
    whole = len(server.requests)
    server.requests.clear()
    project.run()
    # Each text of the sample is asked twice, to tell chance from a change.
    assert len(server.requests) < whole / 2


def test_each_job_keeps_the_results_of_the_model_that_it_met(project, server):
    model = {"url": server.url, "model": "smol"}
    project.set_job(model=model, name="first")
    project.run()
    server.word = lambda _: "fine"
    project.set_job(model=model, name="second")
    assert project.run()[0] == 0.5
    project.set_job(model=model, name="first")
    assert raybench.load_results(project.job, project.store)[1]["value"] == 1
    server.requests.clear()
    assert project.run()[0] == 0.5
    assert len(server.requests) < 150


def test_a_run_fails_a_server_that_it_cannot_ask_and_keeps_its_results(project, server):
    project.set_job(model={"url": server.url, "model": "smol"})
    project.run()
    server.fault = lambda *_: (404, {}, "gone")
    done = command("run", project.job, "--store", project.store)
    assert done.returncode == 1
    assert "smol could not be asked whether it has changed" in done.stderr
    assert raybench.load_results(project.job, project.store)[0]["value"] == 1


def test_a_retrained_classifier_with_many_classes_is_found_by_asking_again(tmp_path, real_data):
    import pandas
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    (tmp_path / "model.py").write_text(
        "import pickle, subprocess\n"
        "predict = pickle.loads(subprocess.check_output(['cat', 'model.pkl'])).predict"
    )
    test = {"test": str(real_data / "intents/test.csv"), "columns": {"label": "category"}}
    noise = {"kind": "typing", "levels": [0, 5]}
    job = write_job(tmp_path, [{"python": "model.py:predict"}], dataset=DATASET | test, noise=noise)
    editions = []
    for seed in 0, 0, 1:
        rows = pandas.read_csv(real_data / "intents/train.csv").sample(frac=0.9, random_state=seed)
        model = make_pipeline(TfidfVectorizer(), LinearSVC(random_state=0))
        (tmp_path / "model.pkl").write_bytes(pickle.dumps(model.fit(rows.text, rows.category)))
        [fit] = run_here(job, tmp_path / "store").plan.fits.values()
        editions.append(fit.system.edition)
    assert editions == [None, None, 2]
