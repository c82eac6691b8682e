"""The files that bots, chat programs and labelling tools write."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import raybench
from raybench._data import Format, read_texts
from raybench._errors import InputError
from raybench._tasks import messages_of
from raybench._tasks.roles import (
    GENERATION,
    MULTILABEL,
    NER,
    REGRESSION,
    RETRIEVAL,
    STRUCTURED,
    SUMMARIZATION,
)
from tests.data.conftest import noisy_copy

HOURS = ["when do you open", "are you open on sunday", "what time do you shut"]
PRICE = ["how much is a loaf", "what does a bun cost", "is the pie dear"]
INTENTS = [(text, "hours") for text in HOURS] + [(text, "price") for text in PRICE]


@pytest.fixture
def files(cases):
    return cases / "files"


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("utterances-listed-by-intent/corpus.json", {"text": "utterances", "label": "intent"}),
        ("rasa-nlu-yaml/nlu.yml", {}),
        ("rasa-nlu-yaml/nlu.yml", {"label": "intent"}),
        ("label-studio-taxonomy/export.json", {}),
        ("label-studio-two-questions/export.json", {"label": "topic"}),
    ],
)
def test_a_case_gives_its_six_examples(name, columns, files, load):
    assert load(files / name, columns=columns).examples() == INTENTS


# Lists in a text's cell


def by_intent(name, item=str):
    lists = {"hours": HOURS, "price": PRICE}
    return [{name: list(map(item, texts)), "label": label} for label, texts in lists.items()]


def in_parts(text):
    return {"parts": [{"text": text[:5]}, {"text": text[5:]}]}


@pytest.mark.parametrize(
    ("records", "column"),
    [
        (by_intent("patterns"), "patterns"),
        (by_intent("text"), "text:each"),
        (by_intent("examples", lambda text: {"text": text}), "examples"),
        (by_intent("examples", lambda text: {"text": text}), "examples.text"),
        (by_intent("trainingPhrases", in_parts), "trainingPhrases.parts.text"),
    ],
)
def test_utterances_are_examples_in_every_format(records, column, write, load, tmp_path):
    pq.write_table(pa.Table.from_pylist(records), parquet := tmp_path / "a.parquet")
    for path in write("a.jsonl", records), parquet:
        assert load(path, columns={"text": column}).examples() == INTENTS
        assert read_texts(path, [column]) == [HOURS + PRICE]


def test_a_list_whose_shape_tells_nothing_is_refused_with_both_settings(write, load):
    frame = pd.DataFrame(records := by_intent("text"))
    for path in write("a.jsonl", records), write("a.csv", frame.to_csv(index=False)):
        with pytest.raises(InputError, match=r"line [12]: .*'text:each'.*'text:joined'"):
            load(path)
        assert load(path, columns={"text": "text:each"}).examples() == INTENTS
        joined = load(path, columns={"text": "text:joined"})
        assert (joined.column("text"), joined.notes) == ([" ".join(HOURS), " ".join(PRICE)], "")
    headless = write("b.csv", frame.to_csv(index=False, header=False))
    assert load(headless, columns={"text": "0:each", "label": 1}).examples() == INTENTS


def test_a_guess_about_lists_has_a_note(write, load):
    words = load(write("a.jsonl", [{"text": text.split(), "label": y} for text, y in INTENTS]))
    assert words.examples() == INTENTS
    assert "read as the words of one text" in words.notes
    listed = load(write("a.jsonl", by_intent("examples")), columns={"text": "examples"})
    assert "read as examples" in listed.notes


def test_sentences_without_spaces_are_not_taken_for_words(write, load):
    with pytest.raises(InputError, match="'text:each'"):
        load(write("a.jsonl", [{"text": ["几点开门", "周日营业吗"], "label": "hours"}]))


def test_one_text_that_looks_like_a_list_stays_a_text(write, load):
    path = write("a.csv", "text,label\n\"['a b', 'c']\",list\nhello,greeting\n")
    assert load(path).column("text") == ["['a b', 'c']", "hello"]


def test_one_odd_cell_does_not_make_texts_of_a_columns_lists(write, load):
    frame = pd.DataFrame([*by_intent("examples"), {"examples": "hi", "label": "hello"}])
    content, columns = frame.to_csv(index=False), {"text": "examples"}
    assert load(write("a.csv", content), columns=columns).examples() == [*INTENTS, ("hi", "hello")]
    with pytest.raises(InputError, match=r"line 4: .*cut short"):
        load(write("a.csv", content.replace("hi,", "['hi,")), columns=columns)


def test_a_documents_sentences_are_joined_whatever_their_name(write, load):
    path = write("a.jsonl", [{"utterances": HOURS, "summary": "Hours."}])
    loaded = load(path, SUMMARIZATION, columns={"text": "utterances"})
    assert loaded.column("text") == [" ".join(HOURS)]


def test_an_faq_may_list_the_questions_of_each_answer(write, load):
    path = write("a.jsonl", [{"questions": HOURS, "answer": "From nine to five."}])
    loaded = load(path, RETRIEVAL, columns={"query": "questions"})
    assert (loaded.column("text"), loaded.dataset.corpus.rows) == (HOURS, 1)


def test_each_utterance_has_its_records_slice(write, load):
    path = write("a.jsonl", by_intent("examples"))
    loaded = load(path, columns={"text": "examples"}, slices=("label",))
    assert loaded.column("slice label", "slices") == [label for _, label in INTENTS]


@pytest.mark.parametrize("columns", [{}, {"text": "data"}, {"text": "data.text"}])
def test_dialogflows_pieces_join_as_they_stand(columns, files, load):
    path = files / "dialogflow-phrases/hours_usersays_en.json"
    loaded = load(path, columns=columns, unlabelled=True)
    assert loaded.column("text") == ["are you open on sunday?", "when do you shut"]
    assert load(path, NER).column("tags")[0] == [*"OOOO", "B-day", "O"]


def test_pieces_that_pandas_saved_are_one_text(files, write, load):
    frame = pd.read_json(files / "dialogflow-phrases/hours_usersays_en.json")
    loaded = load(write("a.csv", frame.to_csv()), columns={"text": "data"}, unlabelled=True)
    assert loaded.column("text") == ["are you open on sunday?", "when do you shut"]


# Conversations

CHAT = [
    {"role": "user", "content": HOURS[0]},
    {"role": "assistant", "content": "One moment, I will look."},
    {"role": "user", "content": HOURS[1]},
]


def spelled(speaker, content, user, assistant, wrap=str):
    names = {"user": user, "assistant": assistant}
    return [{speaker: names[turn["role"]], content: wrap(turn["content"])} for turn in CHAT]


FORMS = {
    "OpenAI": CHAT,
    "text": spelled("role", "text", "user", "assistant"),
    "capitals": spelled("role", "content", "USER", "ASSISTANT"),
    "Gemini": spelled("role", "parts", "user", "model", lambda text: [{"text": text}]),
    "bare parts": spelled("role", "parts", "user", "model", lambda text: [text]),
    "ShareGPT": spelled("from", "value", "human", "gpt"),
    "dialogue": spelled("speaker", "utterance", "USER", "SYSTEM"),
}


def chats(loaded):
    return list(map(messages_of, loaded.rows()))


@pytest.mark.parametrize("form", FORMS)
def test_a_conversation_is_the_same_in_every_form(form, write, load):
    frame = pd.DataFrame({"text": [FORMS[form]] * 2, "label": ["a", "b"]})
    # A list that came from Parquet is an array, which prints with no commas.
    arrays = frame.assign(text=frame["text"].map(np.array))
    for path in (
        write("a.jsonl", frame.to_json(orient="records", lines=True)),
        write("a.csv", frame.to_csv(index=False)),
        write("b.csv", arrays.to_csv(index=False)),
    ):
        assert chats(load(path)) == [CHAT, CHAT]
        noisy = chats(load(noisy_copy(path)))[0]
        assert [old == new for old, new in zip(CHAT, noisy, strict=True)] == [False, True, False]


@pytest.mark.parametrize("columns", [{}, {"text": "turns"}, {"text": "turns.utterance"}])
def test_turns_with_speakers_are_a_conversation(columns, files, load):
    loaded = load(files / "dialogue-turns-joined/dialogues.json", columns=columns, unlabelled=True)
    assert (len(chats(loaded)), chats(loaded)[0]) == (2, CHAT)


def test_the_users_turns_may_each_be_an_example(files, write, load):
    path = files / "dialogue-turns-joined/dialogues.json"
    loaded = load(path, columns={"text": "turns:each"}, unlabelled=True)
    assert loaded.column("text") == HOURS[:2] + PRICE[:2]
    turns = [turn | {"intent": name} for turn, name in zip(FORMS["dialogue"], "a-b", strict=True)]
    path = write("a.jsonl", [{"turns": turns, "label": "c"}])
    columns = {"text": "turns.utterance", "label": "turns.intent"}
    assert load(path, columns=columns).examples() == [(HOURS[0], "a"), (HOURS[1], "b")]
    # As one conversation, its turns' labels do not reach the system.
    assert chats(load(path)) == [CHAT]


def test_the_final_reply_is_the_gold_in_any_form(write, load):
    path = write("a.jsonl", [{"conversations": FORMS["ShareGPT"][:2]}])
    assert load(path, GENERATION).column("answer") == [CHAT[1]["content"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ([{"role": "user", "body": "hi"}], "a user's message with none of the keys"),
        (repr(CHAT)[:60], "cut short"),
        (spelled("speaker", "text", "USER", "USER 2"), "a turn of 'user 2'"),
        (spelled("speaker", "text", "A", "B"), "'text:each'"),
    ],
)
def test_a_conversation_that_cannot_be_read_is_refused(text, message, write, load):
    with pytest.raises(InputError, match=message):
        load(write("a.jsonl", [{"text": text, "label": "a"}]))


@pytest.mark.parametrize("turns", [CHAT, CHAT[:2]])
@pytest.mark.parametrize(
    ("ending", "message"),
    [
        (', "label": ""', "'label' is missing"),
        (', "label": "a",', "not valid JSON"),
        ("", "no column"),
    ],
)
def test_an_error_among_conversations_has_its_own_line(turns, ending, message, write, load):
    start = '{"messages": ' + json.dumps(turns)
    path = write("a.jsonl", (start + ', "label": "a"}\n') * 4 + start + ending + "}\n")
    with pytest.raises(InputError, match=f"line 5.*{message}"):
        load(path)


# Chat exports and logs

OPENINGS = [
    "[03.04.25, 09:10:00] Ada: ",
    "\u200e[4/3/25, 9:10:00\u202fAM] ~\u202fAda Byron: ",
    "03/04/2025, 09:10 - +47 555 01 234: ",
    "4/3/25, 9:10 p. m. - Ada: ",
    "2025/4/3 下午3:10 - 阿达: ",
    "[09:10] <ada> ",
    "2025-04-03T09:10:00.123Z ",
]


def test_a_chat_export_gives_its_messages(files, load):
    folder = files / "chat-export-stamps"
    loaded = load(folder / "chat.txt")
    texts = [text.replace("\n", " ") for text in loaded.column("text")]
    assert texts == (folder / "messages.txt").read_text().splitlines()
    assert read_texts(folder / "chat.txt", [None]) == [loaded.column("text")]
    assert "chat export" in loaded.notes
    assert load(folder / "chat.txt", format=Format("text")).dataset.test.rows == 8


@pytest.mark.parametrize("opening", OPENINGS)
def test_stamps_and_names_are_no_text_and_get_no_typos(opening, write, load):
    texts = [*HOURS, "note: two loaves\nand one bun"]
    path = write("a.txt", "".join(f"{opening}{text}\n \n" for text in texts).replace("\n", "\r\n"))
    assert load(path).column("text") == texts
    noisy = noisy_copy(path)
    assert noisy.read_text().count(opening) == 4
    assert not set(load(noisy).column("text")) & set(texts)


def test_a_chats_notices_are_no_messages(write, load):
    lines = [
        "Messages are encrypted.",
        "Ada: hello",
        "Ada: <Media omitted>",
        "Ada: \u200eimage omitted",
    ]
    path = write("a.txt", "".join(f"03/04/2025, 09:10 - {line}\n" for line in lines))
    assert load(path).column("text") == ["hello"]
    assert noisy_copy(path).read_text().count("omitted") == 2


def test_messages_that_start_with_a_time_are_kept_whole(write, load):
    texts = ["10:30 is fine: see you", "9:15 then", "[09:10] was the stamp", "thanks"]
    assert load(write("a.txt", "\n".join(texts))).column("text") == texts


@pytest.mark.parametrize("header", ["id,date", ",Created At", "session_id,timestamp"])
def test_traffic_with_ids_and_dates_is_unlabelled(header, write, load):
    loaded = load(write("a.csv", f"{header},text\n1,2025-04-03,hello\n"))
    assert (loaded.dataset.unlabelled, loaded.column("text")) == (True, ["hello"])


@pytest.mark.parametrize("name", ["intent_id", "category"])
def test_a_column_that_may_hold_labels_is_not_passed_over(name, write, load):
    with pytest.raises(InputError, match=r"no column 'label'.*`unlabelled`"):
        load(write("a.csv", f"id,{name},text\n1,7,hello\n"))


# Tables


def test_a_cell_of_another_sheet_is_no_header(files, load):
    path = files / "workbook-other-sheet/bot.xlsx"
    assert load(path, columns={"text": "hours"}, unlabelled=True).column("text") == HOURS


def test_format_chooses_a_sheet(tmp_path, load):
    book = openpyxl.Workbook()
    for name, examples in ("Old", INTENTS[:2]), ("New", INTENTS):
        sheet = book.create_sheet(name)
        for row in [("text", "label"), *examples]:
            sheet.append(row)
    book.save(path := tmp_path / "a.xlsx")
    assert load(path).examples() == INTENTS[:2]
    assert load(path, format=Format(sheet="new")).examples() == INTENTS
    with pytest.raises(InputError, match=r"no sheet 'News'. Did you mean 'New'"):
        load(path, format=Format(sheet="News"))


PAIRS = {"text": 5, "text_pair": 6, "label": 4}


def test_cells_after_the_last_column_are_left_out(files, load):
    loaded = load(files / "sts-trailing-cells/pairs.csv", REGRESSION, columns=PAIRS)
    assert loaded.examples()[2:] == [
        ("He bakes bread.", "He bakes a cake.", 3),
        ("She sings.", "She repairs a van.", 1),
    ]
    assert "first on line 3" in loaded.notes


def test_further_cells_do_not_make_quotes_syntax(files, write, load):
    content = (files / "sts-trailing-cells/pairs.csv").read_text()
    content = content.replace("A dog is", '"A dog is').replace("rose.", 'rose."')
    path = write("a.csv", content.replace("sings", 'sings "Hey"'))
    texts = load(path, REGRESSION, columns=PAIRS).column("text_pair")
    assert texts[:2] == ['"A dog is running.', 'The tax rose."']


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("a,one\nb,two, three\nc,four, five\n", {"text": 1, "label": 0}),
        ("a\tone\nb\ttwo\tthree\nc\tfour\n", {"text": 1, "label": 0}),
        ("one\ta\ntwo\tthree\tb\nfour\tfive\tc\n", {"text": 0, "label": 1}),
    ],
)
def test_a_separator_inside_a_text_is_still_refused(content, columns, write, load):
    with pytest.raises(InputError, match="line 2: expected 2 cells"):
        load(write("a.csv", content), columns=columns)


# Marks in the text

RASA = """
nlu:
- intent: no
  examples: |
    - fly to [New York](city) on [sunday](day:sun)
    # not an example

    - from [Oslo]{"entity": "city", "role": "origin"} [sic]
- synonym: sun
  examples: |
    - sunday
- intent: book
  examples:
  - text: |
      to [Rome][{"entity": "city"}, {"entity": "place"}] now
    metadata: {sentiment: neutral}
"""


def test_rasas_marks_are_taken_out_of_the_text(write, load):
    assert load(path := write("nlu.yml", RASA)).examples() == [
        ("fly to New York on sunday", "no"),
        ("from Oslo [sic]", "no"),
        ("to Rome now", "book"),
    ]
    assert load(path, NER).column("tags") == [
        ["O", "O", "B-city", "I-city", "O", "B-day"],
        ["O", "B-city", "O", "O", "O"],
        ["O", "B-city", "O"],
    ]


def test_other_yaml_is_read_as_json_is(write, load):
    path = write("a.yaml", f"intents:\n- label: hours\n  examples: {HOURS}\n")
    assert load(path, columns={"text": "examples"}).examples() == INTENTS[:3]


def multiplied(item, times):
    lines = (f"a{at}: &a{at} [{', '.join([f'*a{at - 1}'] * 10)}]" for at in range(1, times + 1))
    return "\n".join([f"a0: &a0 {item}", *lines, f"nlu: *a{times}"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(multiplied("x", 30), "with its aliases written out", id="many values"),
        pytest.param(multiplied("x" * 20_000, 3), "with its aliases written out", id="long text"),
        pytest.param("nlu: &a [*a]", "with its aliases written out", id="circle"),
        pytest.param("[" * 2000, "nested too deeply", id="deep"),
        pytest.param("#" * 10_000_001, "10,000,000 characters", id="large"),
        ("- {text: !!int x}", "does not fit its tag"),
        ("nlu:\n- intent: a\n\texamples: b", "line 3 is not valid YAML"),
    ],
)
def test_bad_yaml_is_refused(content, message, write, load):
    with pytest.raises(InputError, match=message):
        load(write("nlu.yml", content))


@pytest.mark.parametrize("tokens", ["utt", "annot_utt"])
def test_slots_in_brackets_are_entities(tokens, files, load):
    columns = {"tokens": tokens, "tags": "annot_utt"}
    assert load(files / "slots-in-brackets/slots.jsonl", NER, columns=columns).examples() == [
        (["are", "you", "open", "on", "sunday"], [*"OOOO", "B-day"]),
        (["do", "you", "shut", "early", "next", "friday"], [*"OOOO", "B-day", "I-day"]),
    ]


def test_slots_must_be_in_the_same_sentence(write, load):
    path = write("a.csv", "text,tags\nhello there,hello there\nopen now,shut [time : now]\n")
    with pytest.raises(InputError, match=r"line 3: the tags are 'shut \[time : now\]'"):
        load(path, NER)


# Label Studio and BFCL


@pytest.mark.parametrize("settings", [{}, {"shape": MULTILABEL}])
def test_two_questions_are_never_pooled(settings, files, load):
    with pytest.raises(InputError, match=r"the questions \['tone', 'topic'\]"):
        load(files / "label-studio-two-questions/export.json", **settings)


def test_a_question_that_is_not_there_is_named(files, load):
    with pytest.raises(InputError, match=r"'topics'.*\['tone', 'topic'\]"):
        load(files / "label-studio-two-questions/export.json", columns={"label": "topics"})


def test_two_branches_of_a_taxonomy_are_never_one_label(files, write, load):
    tasks = json.loads((files / "label-studio-taxonomy/export.json").read_text())
    tasks[1]["annotations"][0]["result"][0]["value"]["taxonomy"] = [["bank", "hours"]]
    with pytest.raises(InputError, match=r"record 2: .*'shop/hours' or 'bank/hours'.*'topic_path'"):
        load(path := write("a.json", json.dumps(tasks)))
    labels = load(path, columns={"label": "topic_path"}).column("label")
    assert labels[:2] == ["shop/hours", "bank/hours"]


@pytest.mark.parametrize(("category", "score"), [("irrelevance", 1), ("simple_java", 0)])
def test_making_no_call_is_right_only_for_irrelevance(category, score, files):
    path = files / f"bfcl-other-categories/BFCL_v4_{category}.json"
    found = raybench.audit(
        lambda texts, tools: [[]] * len(texts), path, task="structured", levels=[0]
    )
    assert (found.rows[0]["metric"], found.rows[0]["value"]) == ("exact_match", score)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("multi_turn_base_0", "multi_turn_base is not read"),
        ("live_relevance_0-0-0", "live_relevance is not read"),
        ("simple_python_0", "no column 'answer'"),
    ],
)
def test_requests_with_no_gold_are_refused(name, message, write, load):
    with pytest.raises(InputError, match=message):
        load(write("a.jsonl", [{"id": name, "question": [CHAT], "function": []}]), STRUCTURED)
