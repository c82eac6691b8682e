"""Free answers: the gold scores 1 however it is written, and anything else scores 0."""

import json
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raybench
from raybench._tasks import TASKS
from raybench._tasks.roles import OR

seeded = settings(derandomize=True, deadline=None, max_examples=150)
DRESSES = st.sampled_from(
    [
        "{}",
        " {}\n",
        "**{}**",
        "The answer is {}.",
        "Final answer: {}",
        "**Answer:** {}",
        "I checked 3 things.\n#### {}",
        "So after 2 steps we get $\\boxed{{{}}}$, as in step 1.",
        "<answer>{}</answer>",
        "<think>The answer is 77 or plum.</think>\n{}",
    ]
)
NUMBERS = st.decimals(-(10**7), 10**7, places=3) | st.integers(-(10**9), 10**9).map(Decimal)
FORMS = st.sampled_from(
    [
        "{:f}".format,
        "{:,f}".format,
        "{:.5f}".format,
        "{:e}".format,
        lambda value: f"{value:,f}".replace(",", "{,}"),
        lambda value: f"{value:f}".replace("-", "−"),
        lambda value: f"{'-' * (value < 0)}${abs(value):,f}",
        lambda value: "{}/{}".format(*value.as_integer_ratio()),
        lambda value: "\\frac{{{}}}{{{}}}".format(*value.as_integer_ratio()),
    ]
)
SIGNS = st.sampled_from("+-<>=#&%/^|@")
WORDS = st.text("bcdfgxyz", min_size=1, max_size=4)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-99, 99) | st.text('ab}{ "', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


def scored(golds, replies, **columns):
    task = TASKS["generation"]
    examples = pa.table(
        {"row": range(len(golds)), "text": [""] * len(golds), "answer": golds} | columns
    )
    return task.tally(task.with_gold(examples, pa.table({"prediction": replies}))).to_pylist()


def score(gold, reply, **columns):
    return scored([gold], [reply], **{k: [v] for k, v in columns.items()})[0]["exact_match"]


@seeded
@given(NUMBERS, FORMS, FORMS, DRESSES)
def test_a_number_is_right_in_any_form_and_no_other_is(value, as_gold, as_reply, dress):
    gold = as_gold(value)
    assert score(gold, dress.format(as_reply(value))) == 1
    for other in {-value, value * 10, value / 1000, value + Decimal("0.001")} - {value}:
        if Decimal(f"{other:.5f}") == other:
            assert scored([gold], [dress.format(as_reply(other))]) == [{"exact_match": 0, "f1": 0}]


@seeded
@given(WORDS, SIGNS, SIGNS, WORDS | st.just(""), DRESSES)
def test_a_sign_is_part_of_the_answer(before, sign, other, after, dress):
    gold = before + sign + after
    assert score(gold, dress.format(gold.upper())) == 1
    assert score(gold, dress.format(before + other + after)) == (other == sign)
    assert score(gold, dress.format(before + after)) == score(gold, dress.format("?")) == 0


@seeded
@given(st.text(st.characters(categories="LNPS"), min_size=1, max_size=12))
def test_any_gold_is_right_as_it_stands(gold):
    assert score(gold, gold) == 1


@seeded
@given(st.dictionaries(WORDS, VALUES, min_size=1, max_size=3), VALUES)
def test_json_is_compared_as_json(value, other):
    gold, turned = json.dumps(value), json.dumps(dict(reversed(value.items())), indent=2)
    for reply in turned, f"Here it is:\n```json\n{turned}\n```", f"The answer is {turned}. Done.":
        assert score(gold, reply) == 1
    changed = json.dumps(value | {next(iter(value)): other})
    is_same = json.dumps(json.loads(changed), sort_keys=True) == json.dumps(value, sort_keys=True)
    assert score(gold, changed) == is_same


@seeded
@given(st.lists(st.tuples(NUMBERS.map(str) | WORDS, NUMBERS.map(str) | WORDS), min_size=1))
def test_a_score_does_not_depend_on_the_batch(pairs):
    golds, replies = map(list, zip(*pairs, strict=True))
    assert scored(golds, replies) == [scored([gold], [reply])[0] for gold, reply in pairs]


@seeded
@given(st.text(max_size=40) | st.text('0123456789.,/ e-$\\{}[]"', max_size=20))
def test_no_reply_breaks_a_reader(reply):
    for gold in "4", "(B)", "yes", "plum", '{"a": 1}':
        assert score(gold, reply) in (0, 1)


@pytest.mark.parametrize(
    ("gold", "reply", "right"),
    [
        ("1,000", "3 boxes make $1000.00 in all", True),
        ("-3", "5-8 = -3", True),
        ("18", "The answer is 18 dollars, from 9 eggs.", True),
        ("18", "She makes **$18** from 9 eggs.", True),
        ("18", "Answer: 16 - 7 = 9 eggs. They sell for 9 * 2 = 18.", True),
        ("9 * 2 = <<9*2=18>>18\n#### 18", "18", True),
        (r"So it is $\boxed{\dfrac{1}{2}}$.", "0.5", True),
        ("7200", r"\boxed{7{,}200}", True),
        (r"\frac{3}{4}", r"So it is \boxed{\frac{3}{4}}", True),
        ("0.5", ".5", True),
        ("1.5", "1½", True),
        ("0.00005", "5e-05", True),
        ("2e-05", r"2 \times 10^{-5}", True),
        ("50", "50%", True),
        (r"90^\circ", "It is 90°.", True),
        ("1,2", "1, 2", True),
        ("(1,2)", r"$\left( 1, 2 \right)$", True),
        ("Oslo", "oslo.", True),
        ("the Moon", "Moon", True),
        ("Paris", "The capital of France is **Paris**.", True),
        ("(A)", "A", True),
        ("(B)", "So the answer is (B) oak.", True),
        ("Yes", "Yes, it is.", True),
        ("] >", "]>", True),
        ("I cannot answer", "I cannot answer", True),
        (f"four{OR}4", "It has 4 legs.", True),
        ("4", r"\boxed{\frac{1}{4}}", False),
        ("4", r"\boxed{\sqrt{4}}", False),
        ("4", "x+4", False),
        ("3", "- 3", False),
        ("7", "7. No, wait: the total is 9.", False),
        ("4", "4π", False),
        ("4", "2^4", False),
        ("5", "The answer is 4 or 5", False),
        ("5", "5 million", False),
        ("12", "1/2", False),
        ("25", "2,5", False),
        ("$5", "€5", False),
        ("0", "1e-9", False),
        ("12 m", "1.2 m", False),
        ("] >", ") )", False),
        ("(A)", "?", False),
        ("vitamin A", "vitamin", False),
        ("n", "n!", False),
        ("Yes", "Yes or no", False),
        ('{"amount": 12.50}', '{"amount": -1250}', False),
        ('{"on": true}', '{"on": 1}', False),
        ('{"a": 1}', '{"b": {"a": 1}, oops}', False),
    ],
)
def test_an_answer(gold, reply, right):
    assert score(gold, reply) == right


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("So she eats 7 dozen in 4 weeks.", "7"),
        ("Each class is 13 pupils. So she eats 7.", "7"),
        ("From 7 dozen, what is left is 4 eggs.", "4"),
        ("It takes 4 weeks.", "4"),
    ],
)
def test_a_number_that_repeats_the_question_is_passed_over(reply, answer):
    assert score(answer, reply, text="How many dozens does she eat in 4 weeks?") == 1


def test_a_data_sets_own_pattern_finds_the_answer():
    pattern = r"#### (-?[\d.]+)"
    assert score("2 + 2 = 4\n#### 4", "#### 5\n#### 4.0, from 2 sums", extract=pattern) == 1
    assert score("#### 4", "4", extract=pattern) == 0


def test_the_last_number_of_a_reply_that_was_cut_off_is_no_answer():
    task, examples = TASKS["generation"], pa.table({"row": [0], "text": [""], "answer": ["9"]})
    replies = pa.table({"prediction": ["She has 16 - 7 = 9"], "fault": ["cut short"]})
    [row] = task.with_gold(examples, replies).to_pylist()
    assert (row["prediction"], row["fault"]) == ("", "cut short")


def audited(path, replies):
    audit = raybench.audit(
        lambda texts: [replies[text] for text in texts], path, task="generation", levels=[0]
    )
    return audit.rows[0]["value"]


def as_lines(path, golds):
    path.write_text("\n".join(json.dumps({"text": text, "answer": golds[text]}) for text in golds))
    return path


def test_any_of_a_list_of_golds_is_right_in_any_format(tmp_path, capsys):
    golds = {
        "a": ["autumn", "fall"],
        "b": ["four", "4"],
        "c": ["lift", "elevator"],
        "d": ["x", "y"],
    }
    (table := tmp_path / "golds.csv").write_text(
        "text,answer\n" + "".join(f'{text},"{gold}"\n' for text, gold in golds.items())
    )
    for path in as_lines(tmp_path / "golds.jsonl", golds), table:
        assert audited(path, {"a": "fall", "b": 4, "c": "Lift.", "d": "x y"}) == 0.75
        assert "any one item counts as right" in " ".join(capsys.readouterr().err.split())


def test_a_gold_may_be_a_json_value_or_its_text(tmp_path):
    golds = {
        "a": {"amount": 5, "to": "savings"},
        "b": '{"amount": 12.50}',
        "c": '["x", "y"]',
        "d": "[1]",
    }
    replies = {"a": '{"to": "savings", "amount": 5.0}', "b": {"amount": 12.5}, "c": "x", "d": [1]}
    assert audited(as_lines(tmp_path / "golds.jsonl", golds), replies) == 0.75


def test_decimal_commas(tmp_path):
    (path := tmp_path / "golds.csv").write_text("text;answer\na;2,5\nb;1,250\nc;-0,75\nd;12,50\n")
    assert audited(path, {"a": 25, "b": 1250, "c": 0.75, "d": 1250}) == 0
    assert audited(path, {"a": 2.5, "b": "1,25", "c": "-0,750", "d": 12.5}) == 1


@pytest.mark.parametrize("golds", ["a;1,250\nb;3\n", "a;2,5\nb;1.250\n"])
def test_numbers_that_could_mean_two_things_are_refused(tmp_path, golds):
    (path := tmp_path / "golds.csv").write_text(f"text;answer\n{golds}")
    with pytest.raises(raybench.InputError, match="a decimal mark or a thousands separator"):
        audited(path, {})
