from pathlib import Path

import pyarrow as pa
import pytest

from raybench._errors import InputError
from raybench._noise import LAYOUTS, add_noise, load_noise

GREEK = "ς ε ρ τ\n α σ δ φ\n  ζ χ ψ ω\n"


def neighbours(letter, layout):
    return set(add_noise([letter * 200], 100, layout=layout)[0])


@pytest.mark.parametrize(
    ("layout", "letter", "touching"),
    [
        ("qwerty", "p", "ol"),
        ("qwerty", "m", "njk"),
        ("qwertz", "z", "tghu"),
        ("qwertz", "Ö", "LPÜÄ"),
        ("qwertz", "ü", "pßöä"),
        ("qwertz", "Ü", "PÖÄ"),
        ("azerty", "q", "azsw"),
        ("azerty", "m", "lpù"),
        ("spanish", "ñ", "lp"),
        ("russian", "а", "квсмпе"),
        ("dvorak", "h", "dgctmb"),
        ("phone", "z", "asdx"),
    ],
)
def test_a_letter_becomes_those_that_touch_it(layout, letter, touching):
    assert neighbours(letter, layout) == set(touching)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_touching_is_mutual(layout):
    options = load_noise(layout=layout).table.options
    assert all(key in options[other] for key in options for other in options[key])


@pytest.mark.parametrize(
    ("kind", "layout", "text", "share"),
    [
        ("keyboard", "qwerty", "да, no 42", 0.5),
        ("delete", "russian", "да, yes!!", 0.4),
        ("keyboard", "qwertz", "Größe", 1),
        ("keyboard", "qwerty", "42", 1),
        ("ocr", "russian", "yes", 1),
    ],
)
def test_coverage_is_the_share_of_letters_on_the_layout(kind, layout, text, share):
    assert load_noise(kind, layout).coverage(pa.array([text])) == share


def test_a_users_layout_is_a_picture_of_the_keys(tmp_path):
    (tmp_path / "greek.txt").write_text(GREEK, "utf-8")
    assert neighbours("δ", str(tmp_path / "greek.txt")) == set("σρτφχψ")
    assert neighbours("Δ", str(tmp_path / "greek.txt")) == set("ΣΡΤΦΧΨ")


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeffq w é\n a s d\n",
        "q w é\r\n a s d\r\n",
        "\nQ W É  \n\n A S D\t",
        "q w e\u0301\n a s d",
        "q\xa0w\xa0é\n\xa0a s d",
    ],
)
def test_a_layout_is_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "plain.txt").write_text("q w é\n a s d\n", "utf-8")
    (tmp_path / "saved.txt").write_bytes(saved.encode())
    plain, other = (load_noise(layout=name, folder=tmp_path) for name in ("plain.txt", "saved.txt"))
    assert other.identity == plain.identity


def test_identity_changes_only_with_what_changes_the_output():
    assert load_noise("keyboard", "dvorak").identity != load_noise("keyboard").identity
    assert load_noise(per="letters").identity != load_noise().identity
    # The same 26 letters, and deleting one does not depend on where it is.
    assert load_noise("delete", "dvorak").identity == load_noise("delete").identity


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"q w e\nasd", "line 2: 'asd' is not one key"),
        (b"q\tw", "line 1: a tab"),
        (b"q w\n Q s", "line 2: 'q' appears twice"),
        (b"q   w", "no two letters that touch"),
        (b"", "no two letters that touch"),
        ("q w é".encode("cp1252"), "Save it as UTF-8"),
        ("q w e".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_bad_layout_file_is_explained(tmp_path, content, message):
    (tmp_path / "keys.txt").write_bytes(content)
    with pytest.raises(InputError, match=rf"keys\.txt.*{message}"):
        load_noise(layout="keys.txt", folder=tmp_path)


@pytest.mark.parametrize("in_capitals", [False, True])
def test_a_turkish_layout_has_two_capitals_i(in_capitals, tmp_path):
    picture = (Path(__file__).parents[1] / "cases/jobs/turkish-layout/trq.txt").read_text("utf-8")
    layout = tmp_path / "trq.txt"
    layout.write_text(picture.replace("i", "İ").upper() if in_capitals else picture, "utf-8")
    assert set(add_noise(["I"] * 100, 100, layout=layout)) == set("UOJK")
    assert set(add_noise(["İ"] * 100, 100, layout=layout)) == set("ĞÜŞ")
    assert set(add_noise(["Ş"] * 100, 100, layout=layout)) == set("PĞLİÇ")
