"""Each line of the working is read back and checked by arithmetic that shares no code with it."""

import random
import re
import shutil
import subprocess
from fractions import Fraction

import pytest
from references import DETERMINISTIC_MODES, mpfr_round

import floatviz as fv
from floatviz.exact.formats import FORMATS
from floatviz.studies.working.copies import plain
from floatviz.studies.working.lines import Equation

LOWERED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
EDGES = "0 -0 inf -inf nan 1 -1 1/3 22/7 1e999999 -1e-999999 1e400 1e-400 1.0001^7000 pi".split()


def bounds(text):
    """The least and greatest that a written number can be, and so one value unless it has a …"""
    if text.startswith("(") and text.endswith(")"):
        text = text[1:-1]
    if text.startswith("-"):
        low, high = bounds(text[1:])
        return -high, -low
    if text != text.translate(LOWERED):
        return (Fraction(2) ** int(text[1:].translate(LOWERED)),) * 2
    if text.endswith("₂"):
        whole, after, cycle, more = re.fullmatch(
            r"([01]+)\.?([01]*)(?:\(([01]+)\))?(…?)₂", text
        ).groups("")
        unit = Fraction(1, 2 ** len(after))
        low = int(whole + after, 2) * unit
        if cycle:
            low += unit * Fraction(int(cycle, 2), 2 ** len(cycle) - 1)
        return low, low + unit if more else low
    digits, more, exponent = text.partition("…")
    low = Fraction(digits + exponent)
    return low, low + Fraction(f"1{exponent}") / 10 ** len(
        digits.partition(".")[2]
    ) if more else low


def side(text):
    first, *rest = text.split(" ")
    low, high = bounds(first)
    for operation, operand in zip(rest[::2], rest[1::2], strict=True):
        value = bounds(operand)[0]
        factor, term = {"×": (value, 0), "+": (1, value), "−": (1, -value)}[operation]
        low, high = low * factor + term, high * factor + term
    return low, high


def check_equation(line):
    """Returns whether there was anything to check."""
    text = plain(line._replace(remark=""))
    if " = " not in text or re.search("[01]…[01]", text):
        return False
    if re.fullmatch(r"((\w = [01]{4}|[01]{4} = \w)(,  )?)+", text):
        for pair in text.split(",  "):
            digit, bits = sorted(pair.split(" = "), key=len)
            assert int(digit, 16) == int(bits, 2)
        return True
    if " ÷ " in text:
        text = f"{text.replace(' ÷ 2', '')} × 2 + {line.remark[-1]}"
    elif line.remark.startswith("bit"):
        assert int(bounds(text.split(" = ")[1])[0]) == int(line.remark[4])
    lows, highs = zip(*map(side, text.split(" = ")), strict=True)
    assert max(lows) <= min(highs), text
    return True


def check(conversion):
    lines = [line for stage in conversion.stages for line in stage.lines]
    equations = [line for line in lines if isinstance(line, Equation)]
    assert sum(map(check_equation, equations))
    assert len(lines) < 110 and max(len(plain(line)) for line in lines) < 260
    return [plain(line._replace(remark="")) for line in equations]


def cases(count):
    draw = random.Random(13)
    for _ in range(count):
        format = fv.get_format(f"e{draw.randint(2, 11)}m{draw.choice([1, 3, 7, 10, 23, 52])}")
        exponent = draw.choice(
            [draw.randint(-8, 12), format.min_exponent - draw.randint(-1, 4), format.max_exponent]
        )
        significand = draw.choice(
            [
                Fraction(draw.randint(1, 9999), 10 ** draw.randint(0, 4)),
                Fraction(draw.randint(1, 99), draw.randint(1, 99)),
                1 + Fraction(draw.randint(0, 9), 2**format.precision),  # ties
                2 - Fraction(1, draw.randint(2, 5) * 2**format.precision),  # carries
            ]
        )
        number = draw.choice([-1, 1]) * significand * Fraction(2) ** exponent
        yield number, format.name, draw.choice(DETERMINISTIC_MODES)


def test_every_line_is_true_and_the_bits_are_mpfrs():
    for number, name, mode in cases(600):
        result, format = fv.round_number(number, name, mode=mode), fv.get_format(name)
        conversion = fv.working(result)
        written = check(conversion)
        expected = mpfr_round(number, name, mode)
        [fields] = [line for line in written if re.fullmatch("[01] [01]+ [01]+", line)]
        sign, exponent, fraction = (int(field, 2) for field in fields.split())
        back = check(fv.working(fv.decode(written[-1], name)))
        if exponent == 2**format.exponent_bits - 1:
            assert abs(expected) == float("inf") and not fraction
            continue
        significand = min(exponent, 1) + Fraction(fraction, 2**format.fraction_bits)
        scale = Fraction(2) ** (max(exponent, 1) - format.bias)
        assert (-1) ** sign * significand * scale == expected
        low, high = bounds(back[-1].split(" = ")[-1]) if expected else (0, 0)
        assert low <= expected <= high
        if "overflow" not in result.flags:
            rounded = [line for line in written if re.fullmatch(r"1?[01]\.[01]+", line)][-1]
            moved = [line for line in written if "₂ × 2" in line][-1]
            power = bounds(moved.split(" ")[-1])[0]
            assert bounds(f"{rounded}₂")[0] * power == abs(Fraction(expected))
            for kept, dropped in (line.split(" | ") for line in written if " | " in line):
                low, high = bounds(f"{kept}{dropped}₂")
                assert low * power <= abs(number) <= high * power


def edge_cases():
    for name in [*FORMATS, "e5m10b16", "e4m3b-9", "e4m3b11fnuz"]:
        for text in [*EDGES, "0.1", "-465", "3"]:
            if text != "nan" or fv.get_format(name).has_nan:
                result = fv.round_number(text, name)
                yield fv.working(result)
                yield fv.working(fv.decode(result.code, name))


def test_the_edges_of_every_format():
    for conversion in edge_cases():
        check(conversion)


def test_it_is_laid_out_as_a_course_does_it():
    conversion = fv.working(fv.round_number("-118.625", "single"))
    assert str(conversion) == "In fp32, -118.625 is stored as 0xC2ED4000."
    for line in (
        "118 ÷ 2 = 59    remainder 0",
        "0.625 × 2 = 1.25    bit 1",
        "118.625 = 1.110110101₂ × 2⁶",
        "6 + 127 = 133 = 10000101₂",
        "1 10000101 11011010100000000000000",
    ):
        assert line in conversion.text


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (fv.round_number("0.1", "fp64"), "0.1 = 0.0(0011)₂"),
        (fv.round_number("1e-6", "fp16"), "the lowest in fp16 is -14"),
        (fv.round_number("1e300", "fp64"), "989 more halvings"),
        (fv.round_number("2047.9", "fp16"), "11 + 15 = 26"),
        (fv.round_number("1e5", "fp16"), "exponent field is at most 30"),
        (fv.round_number("-0", "fp16"), "Zero has no leading 1"),
        (fv.round_number("-1e-9", "e4m3fnuz"), "has no -0, so the sign bit is 0"),
        (fv.decode("0001", "fp16"), "1 − 15 = -14"),
        (fv.decode("FC00", "fp16"), "so it is -inf"),
        (fv.decode("7D01", "fp16"), "so it is signalling"),
        (fv.decode("7F", "e4m3fn"), "all ones mean NaN"),
    ],
)
def test_each_case_has_its_own_reason(result, words):
    assert words in fv.working(result).text


def test_only_a_result_has_a_working():
    with pytest.raises(fv.InputError, match="round_number or decode"):
        fv.working("0.1")


def test_the_latex_compiles_with_no_package(tmp_path):
    results = [fv.round_number(number, name, mode=mode) for number, name, mode in cases(60)]
    results.append(fv.round_number("0.1", "bf16", mode="stochastic"))
    body = "\n".join(each.latex for each in [*map(fv.working, results), *edge_cases()])
    assert body.isascii() and r"0.0\overline{0011}_2" in body
    if not shutil.which("pdflatex"):
        pytest.skip("no pdflatex")
    source = rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "working.tex").write_text(source)
    command = ["pdflatex", "-draftmode", "-halt-on-error", "-interaction=nonstopmode", "working"]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert ran.returncode == 0, ran.stdout[-1000:]
