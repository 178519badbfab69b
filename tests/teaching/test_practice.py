import hashlib
import html
import math
import re
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from references import DTYPES, all_values, layout, mpfr_round, same_floats, search_round

from floatviz import decode
from floatviz.exact.errors import InputError
from floatviz.exact.formats import FORMATS, get_format
from floatviz.teaching.practice import KINDS, Exercise, answer_key, exercise_set, mark, worksheet
from floatviz.teaching.practice.answers import as_values
from floatviz.teaching.practice.exercises import written
from floatviz.teaching.practice.solutions import steps

EVERY_FORMAT = [*FORMATS, "e2m1", "e3m4", "e2m52", "e11m1"]
E4M3 = get_format("e4m3")


def first(count, *arguments, **named):
    return list(map(exercise_set(*arguments, **named).exercise, range(1, count + 1)))


def test_the_first_set_is_fixed_for_good():
    assert [exercise.subject for exercise in first(6)] == [
        "0 0110 111",
        "0.875",
        "53",
        "0.5625",
        "0.875 + 0.21875",
        "20 × 14",
    ]


@pytest.mark.parametrize(
    ("name", "digest"), [("1-1", "85cd0ae3ef3dd9b6"), ("1-987654321", "442c6da40b2e8930")]
)
def test_version_1_never_changes(name, digest):
    """Teachers hold links to these. If this fails, add a version instead of changing the digest."""
    drawn = [
        (e.kind, str(e.x), str(e.y), e.sign)
        for format in EVERY_FORMAT
        for e in [*first(30, name, format), exercise_set(name, format).exercise(999_999)]
    ]
    assert hashlib.sha256(repr(drawn).encode()).hexdigest()[:16] == digest


def read(text):
    """What a student would take the printed text to mean, worked out by Python alone."""
    if text.lstrip("-") in ("inf", "NaN", "0"):
        return float(text)
    digits = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹×−", "-0123456789*-")
    text = re.sub("[⁻⁰¹²³⁴-⁹]+", r"**\g<0>", text).translate(digits)
    return eval(re.sub(r"[\d.]+", r'F("\g<0>")', text), {"F": Fraction})


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_is_written_exactly(number):
    assert read(written(Fraction(number))) == number


def value_of(name, code):
    if name in DTYPES:
        return all_values(name)[code]
    exponent_bits, fraction_bits = layout(name)
    rest, fraction = divmod(code, 2**fraction_bits)
    sign, field = divmod(rest, 2**exponent_bits)
    if field == 2**exponent_bits - 1:
        return math.nan if fraction else (-1) ** sign * math.inf
    scale = max(field, 1) - 2 ** (exponent_bits - 1) + 1 - fraction_bits
    return (-1) ** sign * math.ldexp(fraction + (field > 0) * 2**fraction_bits, scale)


def rounded(value, name, mode="nearest-even"):
    if name not in DTYPES or name in ("fp16", "bf16"):
        return mpfr_round(value, name, mode)
    return search_round(float(value), name, mode)


def overflows(exact, name):
    """Half the number rounds in range as the whole would if there were no top."""
    if FORMATS.get(name, E4M3).has_nan:
        return not math.isfinite(rounded(exact, name))
    return 2 * rounded(exact / 2, name) > np.max(all_values(name))


@pytest.mark.parametrize("name", EVERY_FORMAT)
def test_printed_answers_follow_from_printed_questions(name):
    for exercise in first(240, "1-7", name):
        kind, subject, answer = exercise.kind, exercise.subject, exercise.answer
        if kind in ("decode", "encode"):
            bits, number = (subject, answer) if kind == "decode" else (answer, subject)
            assert same_floats(value_of(name, int(bits.replace(" ", ""), 2)), float(read(number)))
        elif kind == "gap":
            here = Fraction(read(subject))
            code = exercise.given.code
            assert (value_of(name, code), value_of(name, code + 1)) == (here, here + read(answer))
        elif kind == "overflow":
            assert (answer == "yes") == overflows(read(subject), name)
        else:
            assert same_floats(rounded(Fraction(read(subject)), name), float(read(answer)))
        if kind in ("add", "overflow"):
            assert [rounded(term, name) for term in (exercise.x, exercise.y)] == [
                exercise.x,
                exercise.y,
            ]
        assert mark(exercise, answer).right
        assert len(subject) < 70 and steps(exercise)


def test_a_set_is_varied():
    exercises = first(360)
    of = {kind: [e for e in exercises if e.kind == kind] for kind in KINDS}
    assert all(len({e.subject for e in kind[:20]}) == 20 for kind in of.values())
    assert {e.given.kind for e in of["decode"]} >= {"normal", "subnormal", "zero"}
    assert 20 <= sum(e.overflows for e in of["overflow"]) <= 40
    assert sum(e.result.cut.dropped == Fraction(1, 2) for e in of["round"]) >= 10
    assert first(6, "1-2") != first(6, "1-1") == first(6, " 1 ", "E4M3", list(KINDS)[::-1])


def task(kind, x, y=0, sign="+", format="e4m3"):
    return Exercise(
        kind, get_format(format), x if isinstance(x, float) else Fraction(x), Fraction(y), sign
    )


@pytest.mark.parametrize(
    ("exercise", "spellings"),
    [
        (
            task("decode", "-11/4"),
            "-2.75; −2,75; = -11/4.; -2 3/4; -275e-2; -1.375*2^1; -1.375 x 2; -1.011 × 2¹; "
            "-1.011₂ × 2^1; -10.11b; -0b10.11; -0x1.6p1; -(1+3/8)*2**(8-7); "
            "(-1)^1 * 1.011_2 * 2",
        ),
        (task("decode", math.nan), "nan; NaN; not a number; -nan"),
        (task("decode", -math.inf), "-inf; −∞; -Infinity"),
        (task("decode", -0.0), "-0; −0.0"),
        (task("encode", "11/4"), "01000011; 0 1000 011; 0|1000|011; 0b0100_0011; 0x43; 43; 43h"),
        (task("encode", "11/4"), "0, 1000, 011; 01000011₂; 0-1000-011"),
        (task("round", "2.7"), "2.75; 0 1000 011; 0x43; 0b01000011; 1.011 x 2^1"),
        (task("round", "-1/4096"), "0; -0"),
        (task("gap", "1/8"), "2^-6; 1/64; 0.015625; 2⁻⁶; 2**-6; 2^(-3-3)"),
        (task("overflow", 240, 8), "yes; Y; Yes, it does; inf; overflows"),
        (task("overflow", 240, 4), "no; No.; it fits; 240"),
    ],
)
def test_any_way_to_write_the_answer_is_accepted(exercise, spellings):
    assert [text for text in spellings.split("; ") if not mark(exercise, text).right] == []


@pytest.mark.parametrize(
    ("exercise", "answer", "diagnosis"),
    [
        (task("decode", "11/4"), "352", "forgot the bias"),
        (task("decode", "11/4"), "0.75", "forgot the hidden bit"),
        (task("decode", "11/4"), "1.375", "off by one"),
        (task("decode", "11/4"), "-2.75", "the sign"),
        (task("decode", "11/4"), "01000011", "cannot hold"),
        (task("decode", "3/512"), "1.375*2^-6", "no hidden bit"),
        (task("decode", "3/512"), "3/1024", "1 − 7, not 0 − 7"),
        (task("decode", "7/512"), "0.01367", "close, but not exact"),
        (task("decode", math.inf), "256", "set aside"),
        (task("decode", math.inf), "nan", "a fraction of 0 is infinity"),
        (task("decode", -0.0), "0", "the sign"),
        (task("encode", "11/4"), "0 0001 011", "forgot the bias"),
        (task("encode", "11/4"), "0 1000 101", "stored the hidden bit"),
        (task("encode", "-11/4"), "0 1000 011", "stand for 2.75. The sign bit"),
        (task("round", "2.7"), "2.5", "You truncated."),
        (task("round", "2.7"), "2.7", "Round it"),
        (task("round", "2.55"), "2.75", "farther neighbour"),
        (task("round", 17), "18", "broke the tie upward"),
        (task("round", -17), "-18", "broke the tie away from zero"),
        (task("round", 19), "18", "exactly half a gap"),
        (task("gap", 8), "0.5", "the gap below"),
        (task("gap", 10), "0.125", "the gap at 1"),
        (task("gap", 10), "11", "next value itself"),
        (task("add", 16, 1), "18", "broke the tie upward"),
        (task("add", 16, 3), "40", "without aligning"),
        (task("overflow", 240, 4), "yes", "rounds back"),
        (task("overflow", 240, 8), "no", "that tie goes up"),
        (task("overflow", 448, 16, format="e4m3fn"), "nan", "rounds back"),
        (task("overflow", 20, 14, "*"), "no", "more than half a gap past"),
        (task("overflow", 20, 10, "*"), "yes", "does not pass"),
    ],
)
def test_a_wrong_answer_is_diagnosed(exercise, answer, diagnosis):
    marked = mark(exercise, answer)
    assert not marked.right and diagnosis in marked.diagnosis


def test_only_the_right_code_passes():
    for exercise in first(12, kinds=["encode", "round", "add"]):
        passed = [code for code in range(256) if mark(exercise, f"{code:08b}").right]
        assert {all_values("e4m3")[code] for code in passed} == {exercise.value}


@pytest.mark.parametrize(
    ("exercise", "answer", "message"),
    [
        (task("encode", 1), "0111000", "has 8 bits, and “0111000” has 7"),
        (task("round", "2.7"), "e4m3(2.7)", "not a number"),
        (task("overflow", 240, 8), "maybe", "yes or no"),
        (task("gap", 1), " ", "Type an answer"),
        (task("gap", 1), "1" * 5000, "up to 1,200"),
    ],
)
def test_an_unreadable_answer_gets_a_message(exercise, answer, message):
    with pytest.raises(InputError, match=message):
        mark(exercise, answer)


PIECES = [*"0119.,/^*x-+() be₂_|", "0x", "0b", "inf", "nan", "e999999", "2^", "yes"]


@settings(max_examples=400)
@given(
    st.sampled_from(EVERY_FORMAT),
    st.integers(1, 60),
    st.text(max_size=12) | st.lists(st.sampled_from(PIECES), max_size=9).map("".join),
)
def test_any_answer_is_marked_or_refused(format, number, answer):
    try:
        marked = mark(exercise_set("1-3", format).exercise(number), answer)
    except InputError:
        return
    assert marked.right != bool(marked.diagnosis)


@given(st.integers(2, 11), st.integers(1, 52), st.integers(0, 10**9 - 1), st.integers(1, 10**6))
def test_any_format_can_be_practised(exponent_bits, fraction_bits, seed, number):
    exercise = exercise_set(f"1-{seed}", f"e{exponent_bits}m{fraction_bits}").exercise(number)
    assert mark(exercise, exercise.answer).right and steps(exercise)


@pytest.mark.parametrize("name", ["", "x", "2-1", "1-" + "9" * 10, "1--1"])
def test_a_bad_set_is_refused(name):
    with pytest.raises(InputError):
        exercise_set(name)


def test_the_worksheet_has_the_questions_and_only_the_key_has_answers():
    exercises = exercise_set("1-42", "fp16")
    sheet, key = (html.unescape(make(exercises, 20)) for make in (worksheet, answer_key))
    subjects = [e.subject for e in first(20, "1-42", "fp16")]
    assert re.findall("<code>(.*?)</code>", sheet) == subjects
    assert re.findall("Answer: <code>(.*?)</code>", key) == [
        e.answer for e in first(20, "1-42", "fp16")
    ]
    assert "<ul>" not in sheet and "set 1-42" in sheet
    with pytest.raises(InputError):
        worksheet(exercises, 101)


def test_the_manuals_bare_hex_answer_is_right():
    assert mark(exercise_set().exercise(3), "65").right


@pytest.mark.parametrize("format", ["e4m3", "e2m1fn", "e3m2fn", "fp16", "bf16", "fp32", "e8m0"])
def test_bits_answer_a_rounding_or_a_sum_in_every_spelling(format):
    exercises = exercise_set("1-7", format, ["round", "add"])
    for exercise in map(exercises.exercise, range(1, 41)):
        result = exercise.result
        for answer in (result.hex, result.hex.lower(), f"0x{result.hex}", f"0b{result.bits}"):
            assert mark(exercise, answer).right, (exercise, answer)
        assert not mark(exercise, decode(result.code ^ 1, format).bits).right


@pytest.mark.parametrize("format", ["e4m3", "e3m2fn", "e2m1fn", "e5m6"])
def test_every_code_can_be_given_as_bare_hex(format):
    for code in range(2 ** decode(0, format).format.width):
        stored = decode(code, format)
        assert str(stored.value) in map(str, as_values(stored.hex, stored.format)), stored.hex


@pytest.mark.parametrize("format", ["half excess 16", "e4m3b20", "e4m3b-8", "e2m1b900"])
def test_any_bias_can_be_practised(format):
    for exercise in first(120, "1-1", format):
        assert mark(exercise, exercise.answer).right and steps(exercise)
