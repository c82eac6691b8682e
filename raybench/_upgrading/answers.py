"""Filling the answer logs with the replies that an older store holds in other forms."""

import json
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import pyarrow as pa

from raybench._attack import with_typos_found
from raybench._keys import make_key, request_key
from raybench._plan import Plan
from raybench._plan.saved_plans import saved_plans
from raybench._reading.reader import CUT_SHORT
from raybench._reading.thinking import has_thinking
from raybench._store import AnswerLog, Attempt, Facts, Files, Reply, Store
from raybench._systems.base import System
from raybench._systems.function.loaded import arguments
from raybench._systems.function.spec import Function
from raybench._systems.http.served import ServedModel
from raybench._systems.http.service import Service
from raybench._systems.llm.local import LocalModel
from raybench._systems.replies.loaded import ANSWERS, reading_key
from raybench._tasks import TASKS, Task, each_row
from raybench._upgrading.predictions import as_given, may_be_an_error, may_merge

#: Reads one older form of some replies, with the facts about the system that gave them.
Source = Callable[[], tuple[Mapping[str, Reply], Facts]]


def _old_log_name(system: Function | Service, task: Task) -> str:
    """Those logs held answers, so their names cover the settings by which a reply is read."""
    key = make_key(system.kind, [task.name, replace(system, edition=None)])
    return key + (f"-{system.edition}" if system.edition else "")


def fill(log: AnswerLog, sources: Mapping[str, Source]) -> None:
    """Where two sources disagree, the older stays. Asking the system again then shows a change."""
    merged: dict[str, Reply] = {}
    for replies, facts in (read() for read in sources.values()):
        log.add_facts({name: value for name, value in facts.items() if name not in log.facts})
        for key, reply in replies.items():
            if ANSWERS in (first := merged.setdefault(key, reply)):
                first[ANSWERS] = reply[ANSWERS] | first[ANSWERS]
    log.add(merged)


def older_sources(store: Store) -> dict[str, dict[str, Source]]:
    """By the name of today's log, and then by a name of their own, the oldest first."""
    found: dict[str, dict[str, Source]] = {}
    for name in _folders(store, "replies"):
        found[name] = {name: partial(_completions, store, name)}
    for saved in saved_plans(store):
        if not (plan := saved.plan):
            continue
        for key, fit in plan.fits.items():
            system, task = fit.system, TASKS[fit.task]
            if isinstance(system, Function | Service):
                old = _old_log_name(system, task)
                own = found.setdefault(system.log(task), {})
                own[old] = partial(_logged_answers, store, old, system, task)
                # Plans that were saved with their `editions` have always had a log.
                if "editions" not in saved.content:
                    own[f"{plan.key} {key}"] = partial(_predicted_answers, store, plan, key)
            for old, new, limit in _with_a_hard_limit(store, system, task):
                found.setdefault(new, {})[old] = partial(_completions, store, old, limit)
    return found


def _folders(store: Store, inside: str) -> list[str]:
    return sorted({path.partition("/")[0] for path in store.files.sizes(inside) if "/" in path})


def _with_a_hard_limit(store: Store, system: System, task: Task) -> Iterator[tuple[str, str, int]]:
    """Such a model shared its log with the same model under the default limit."""
    if not isinstance(system, ServedModel | LocalModel) or system.prompt.may_think:
        return
    limit = system.prompt.format(task).max_new_tokens
    if system.prompt.max_new_tokens != limit or system.prompt.hard_limit:
        return
    prompt = replace(system.prompt, hard_limit=limit)
    if isinstance(system, ServedModel):
        yield system.log(task), replace(system, prompt=prompt).log(task), limit
        return
    # Only its tokenizer could tell which of these is its own.
    for name in {*_folders(store, "answers"), *_folders(store, "replies")}:
        if name.startswith("local-") and name.count("-") == 1:
            yield name, prompt.log_name(name), limit


def _completions(
    store: Store, name: str, limit: int | None = None
) -> tuple[dict[str, Reply], Facts]:
    """A language model's, from a file for each request or batch, and any within a `limit`."""
    paths = [f"replies/{name}/{file}" for file in sorted(store.files.sizes(f"replies/{name}"))]
    with ThreadPoolExecutor(32) as pool:
        files = list(filter(None, pool.map(store.files.read_json, paths)))
    checked = {key: _checked(reply) for file in files for key, reply in file.items()}
    replies = {key: reply for key, reply in checked.items() if reply}
    if limit is None:
        return replies, {}
    replies |= (log := store.answer_log(name))
    fitting = {
        key: reply for key, reply in replies.items() if (reply["reply_tokens"] or 0) <= limit
    }
    return fitting, log.facts


def _checked(reply: Reply) -> Reply | None:
    """Those files also hold a server's failures, as empty texts, and content that is no text."""
    if isinstance(text := reply["text"], list):
        parts = (part.get("text") for part in text if isinstance(part, dict))
        text = "".join(part for part in parts if isinstance(part, str))
    if not isinstance(text, str):
        return None
    # A reasoning model then had no room to think.
    if reply["fault"] == CUT_SHORT and (not text.strip() or has_thinking(text)):
        return None
    is_answer = text or reply["fault"] or reply["log_likelihood"] is not None
    return reply | {"text": text} if is_answer else None


def _logged_answers(
    store: Store, name: str, system: Function | Service, task: Task
) -> tuple[dict[str, Reply], Facts]:
    log = store.answer_log(name)
    return _as_replies(log, system, task), log.facts


def _as_replies(
    answers: Mapping[str, Reply], system: Function | Service, task: Task
) -> dict[str, Reply]:
    reader = system.reader(task)
    # Which of two labels with one name was given is lost, so only that mapping can read it.
    reading = reading_key(reader if may_merge(reader) else replace(reader, mapping={}))
    return {
        key: {ANSWERS: {reading: json.dumps(as_given(answer, reader))}}
        for key, answer in answers.items()
        if not may_be_an_error(system, answer)
    }


def _predicted_answers(store: Store, plan: Plan, key: str) -> tuple[dict[str, Reply], Facts]:
    """A function's, from the predictions of one fit."""
    system, task, answers = plan.fits[key].system, TASKS[plan.fits[key].task], {}
    assert isinstance(system, Function | Service)
    for cell in {cell.prediction: cell for cell in plan.cells_by_fit()[key]}.values():
        shard, fit = plan.test_shard(cell), store.fit(key)
        if not fit or not (examples := store.examples(shard.key)):
            continue
        if prediction := store.prediction(fit, cell.prediction):
            parts = [store.table(prediction)]
        else:
            parts = list(_unfinished_parts(store.files, fit, cell.prediction))
        # The texts of a search are stored as they were before the defence.
        if not parts or (plan.is_searched(cell) and shard.defense):
            continue
        table = pa.concat_tables(parts)
        examples = with_typos_found(examples[: len(table)], table)
        for example, row in zip(each_row(examples), each_row(table), strict=True):
            # For generation, `prediction` holds only what was extracted from the reply.
            answer = row | {"prediction": row.get("reply", row["prediction"])}
            answers[request_key(arguments(task, example))] = answer
    return _as_replies(answers, system, task), {}


def _unfinished_parts(files: Files, fit: Attempt, prediction: str) -> Iterator[pa.Table]:
    """A function's answers to the first examples of a prediction that it did not finish."""
    folder = f"{fit.path}/answers/{prediction}"
    for name in sorted(files.sizes(folder)):
        try:
            yield files.read_table(f"{folder}/{name}")
        except ValueError:
            return
