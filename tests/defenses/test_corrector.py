"""The corrector mends what it is sure of, and leaves the rest."""

import json
import re
from functools import cache
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.corrector import measure, names_changed, real_pairs
from raybench._defenses.spellcheck import languages
from raybench._defenses.spellcheck.corrector import Corrector
from raybench._defenses.spellcheck.learning import common_words, own_words
from raybench._defenses.spellcheck.slips import slips
from raybench._tasks import BETWEEN_TURNS

ENDINGS = ["today", "again", "now", "please"]


@cache
def corrector(*texts, language="en", keep=()):
    general = languages.language(language)
    return Corrector(general, **own_words(texts, general), slips=slips(), keep=keep)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("my crad has not arived", "my card has not arrived"),
        ("Teh  quixk\tbrown fox,\n$3.50!", "The  quick\tbrown fox,\n$3.50!"),
        ("I didn’t recieve my acount's statment", "I didn’t receive my account's statement"),
        ("it isnt good and I dont want it", "it isn't good and I don't want it"),
        ("it doesnt work and is nto here", "it doesn't work and is not here"),
        ("there is alot of it", "there is a lot of it"),
        ("unfortnatly", "unfortunately"),
        ("parcel deyaled again", "parcel delayed again"),
        ("Password chnage kaise kare", "Password change kaise kare"),
        ("it was thre days ago", "it was three days ago"),
        ("I think thre are two", "I think there are two"),
    ],
)
def test_it_mends(typed, meant):
    assert corrector()(typed) == meant


@pytest.mark.parametrize(
    "text",
    [
        *["", "Ok", "x q", "doesn't we'll I've", "zxqjvkwz", "你好 привет 😀", "eMail iPhoen"],
        *["cancel nahi karna", "result nhi mila", "is it unflavoured", "what is my IBAN"],
        *["120 ml for Rs 500 on EMI", "Tamron BP monitor", "I spoke to Mr Harriss about it"],
        *["see https://example.org/faq", "write to jdoe@exmaple.com", "ask @acount #goverment"],
        *["mp3 my_varaible `recieve()` src/utlis.py", "my acc ount", "that is unhelpful"],
        *["This isn ’ t what I want", "it isn t here", "I don;t know", "&gt; ask @ ttuck"],
        "It is a pity that the part of the old man in this film was given to Mr. Pinza",
        "The film centers on a few of the neighbors, and on the cannibal's head",
        "je voudrais annuler ma commande, il y a un probleme",
        "tengo un problema con mi tarjeta de credito",
        "ich habe ein Problem mit meiner Karte",
    ],
)
def test_it_leaves(text):
    assert corrector()(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "i wan't cancel the kettle",
        "send back 350 rupes",
        "please confrom the booking",
        "i saw the lamp on ur site",
    ],
)
def test_it_leaves_a_close_call(text):
    assert corrector()(text) == text


def test_the_traffics_own_words_stay_and_its_typos_do_not():
    texts = [f"{a} lumio {b}" for a, b in zip(["my", "the", "a", "our"], ENDINGS, strict=True)]
    texts += [text.replace("lumio", word) for text in texts for word in ("pasword", "recieve")]
    texts += [f"password {a} {b}" for a, b in product(ENDINGS, repeat=2)]
    texts += [f"my cardd is lost {ending}" for ending in ENDINGS]
    assert common_words(texts, languages.language("en")) == {"lumio"}


def test_it_leaves_what_keep_marks():
    assert corrector(keep=(r"\[\w+\]",))("my [acount] acount") == "my [acount] account"


@pytest.mark.parametrize("word", ["isn't", "don't", "didn't", "wasn't", "not", "never", "cannot"])
def test_no_slip_in_a_negation_makes_it_another_word(word):
    slipped = {word[:at] + word[at + 1 :] for at in range(len(word))} | {word.replace("'", "")}
    for typed in slipped | {word[:at] + word[at] + word[at:] for at in range(len(word))}:
        given = corrector()(f"I {typed} like it").split()[1]
        assert given == typed or re.fullmatch(r"\w+n't|not?|never|cannot", given), typed


@pytest.mark.parametrize(("typed", "never"), [("nazzi", "nazi"), ("rapisst", "rapist")])
def test_it_never_writes_an_insult(typed, never):
    assert never not in corrector()(f"he is a {typed}")


def test_training_text_teaches_it_words():
    taught = corrector(*(f"open my zorblax {ending}" for ending in ENDINGS))
    assert taught("open my zorblsx") == taught("open my zorblax") == "open my zorblax"
    assert corrector()("open my zorblsx") == "open my zorblsx"


def test_training_text_does_not_turn_one_right_word_into_another():
    texts = (
        f"can i spend {a} with pending details {b} {c}" for a, b, c in product(ENDINGS, repeat=3)
    )
    taught = corrector(*texts)
    assert taught("can i pend it with pending detail") == "can i pend it with pending detail"


def test_a_typo_in_the_training_text_is_still_corrected():
    right = [
        f"where is my account {ending} {other} {third}"
        for ending in ENDINGS
        for other in ENDINGS
        for third in ENDINGS
    ]
    taught = corrector(*right, *(f"where is my acount {ending}" for ending in ENDINGS))
    assert taught("where is my acount") == "where is my account"


def test_nothing_is_learned_from_fewer_than_three_texts():
    texts = ["Zorblax Zorblax Zorblax Zorblax paid", "Quenby paid today", "Quenby paid now"]
    texts += ["Vexley paid"] * 5 + ["vexley paid!", "VEXLEY paid"]
    learned = json.dumps(own_words(texts, languages.language("en")))
    assert re.findall("[a-z]+", learned) == ["own", "paid", "own", "length", "own", "strangers"]


def test_a_message_in_a_growing_conversation_counts_once():
    turns = ["i am okonkwo and i have hepatitis", "what is the pay", "where is the job"]
    texts = [BETWEEN_TURNS.join(turns[:count]) for count in (1, 2, 3)]
    assert own_words(texts, languages.language("en"))["own"] == {}


def test_names_numbers_and_addresses_are_never_learned():
    texts = [f"Okonkwo paid with ab12cd, see zbig.ok@example.com {ending}" for ending in ENDINGS]
    learned = own_words(texts, languages.language("en"))["own"]
    assert set(learned) == {"paid", "with", "paid with", "see"}


def test_another_language_has_its_own_words():
    text = "Die Lieferung kommt heute nicht in unsere Straße"
    assert corrector(language="de")(text.replace("Lief", "Leif")) == text


@given(st.lists(st.sampled_from([*"tehTé1_ -'\u0301ßİя²\n.", "crad", "Goverment"])).map("".join))
def test_only_letters_change(text):
    def others(one):
        return re.sub(r"[^\W\d_]|[' ]", "", one)

    assert others(corrector()(text)) == others(text)


def test_on_real_text(real_data):
    found = {name: measure(corrector(), pairs) for name, pairs in real_pairs(real_data).items()}
    assert found["JFLEG"]["errors"] <= 1.8
    assert found["JFLEG"]["fixed"] >= 75.03
    assert found["JFLEG"]["broken"] < 0.2
    assert found["Tweets, dev"]["errors"] < 8
    assert found["Hinglish, first 1,500"]["errors"] < 39
    assert names_changed(corrector(), real_data) < 1
