"""Formulas: the trace, sweeps and repeats."""

import random
import statistics
import time
from functools import partial

import gmpy2
import mpmath
from gfloat import round_float
from gfloat.formats import format_info_binary16

from benchmarks.measure import Row, answer_time, browsing, duration, race, settle, within
from floatviz import evaluate, repeat, sweep
from floatviz.ui.address import to

RMSNORM = "x / sqrt(x*x + 1e-6)"
GELU = "0.5*x * (1 + tanh(sqrt(2/pi) * (x + 0.044715*x^3)))"
AVERAGE = "x + 0.001*(2 - x)"
TEN_LINES = """\
v = x.pow(2).mean(-1, keepdim=True)
h = x * torch.rsqrt(v + 1e-6)
h = weight * h
g = F.silu(h) * h
r = x + g
n = F.layer_norm(r, r.shape)
s = n * weight / math.sqrt(64)
s = s - s.max()
p = s.exp() / s.exp().sum()
return -torch.log(p + 1e-8)"""


def seconds(work):
    return race({"": work}, rounds=3)[""]


def beside_loops():
    """The RMSNorm sweep, against loops written for that one formula."""
    points = sweep(RMSNORM, "fp16", low="1e-4", high="1e4").points
    half = gmpy2.ieee(16)

    def true(text):
        with mpmath.workprec(128):
            x = mpmath.mpf(text)
            return x / mpmath.sqrt(x * x + mpmath.mpf("1e-6"))

    def rounded(number):
        return round_float(format_info_binary16, number)

    def with_gfloat():
        for text in points:
            x = rounded(float(text))
            result = rounded(x / rounded(rounded(rounded(x * x) + rounded(1e-6)) ** 0.5))
            float(abs(result / true(text) - 1))

    def with_mpfr():
        for text in points:
            with gmpy2.context(half):
                x = gmpy2.mpfr(text)
                result = x / gmpy2.sqrt(x * x + gmpy2.mpfr("1e-6"))
            with gmpy2.context(precision=128):
                x = gmpy2.mpfr(text)
                float(abs(result / (x / gmpy2.sqrt(x * x + gmpy2.mpfr("1e-6"))) - 1))

    times = race(
        {
            "floatviz": lambda: sweep(RMSNORM, "fp16", low="1e-4", high="1e4"),
            "gfloat and mpmath": with_gfloat,
            "MPFR": with_mpfr,
        }
    )
    own = times.pop("floatviz")
    work = "The RMSNorm sweep, against a loop for that formula in"
    ratio = times["gfloat and mpmath"] / own
    yield Row(f"{work} gfloat and mpmath", f"{ratio:.2f}× its speed", "2×", ratio >= 2)
    yield Row(f"{work} MPFR", f"{times['MPFR'] / own:.2f}× its speed")


def ten_lines(seed):
    """The variables for TEN_LINES, with one element whose square overflows."""
    chance = random.Random(seed)
    x = [round(chance.gauss(0, 3), 4) for _ in range(1_023)]
    weight = [round(chance.gauss(1, 0.1), 4) for _ in range(1_024)]
    return {"x": str([*x, 300]), "weight": str(weight)}


def pasted_time(page, seeds):
    """Median seconds from sending new vectors until the finding has changed."""
    samples = []
    for seed in seeds:
        before = page.locator(".finding").inner_text()
        typed = ", ".join(f"{name} = {values}" for name, values in ten_lines(seed).items())
        page.get_by_role("textbox", name="Variables").fill(typed)
        started = time.perf_counter()
        page.keyboard.press("Control+Enter")
        page.wait_for_function(
            "old => ![old, undefined].includes(document.querySelector('.finding')?.innerText)",
            arg=before,
        )
        samples.append(time.perf_counter() - started)
        settle(page)
    return statistics.median(samples[1:])


def run():
    for name, formula in {
        "RMSNorm": RMSNORM,
        "GELU": GELU,
        "9**9**9": "9**9**9",
        "60 terms of sin(1e300)": "+".join(["sin(1e300)"] * 60),
    }.items():
        took = seconds(lambda f=formula: evaluate(f, "fp64", {"x": "0.3"}).finding)
        yield within(f"Steps and finding, {name}", took, 0.1)
    for formula, format, low, high in [
        (RMSNORM, "fp16", "1e-4", "1e4"),
        ("(1 - cos(x)) / x^2", "fp32", "1e-6", 1),
        ("log(1 + exp(x))", "fp64", -100, 100),
        (GELU, "bf16", -8, 8),
    ]:
        took = seconds(partial(sweep, formula, format, low=low, high=high))
        yield within(f"Sweep of 2,000 points, `{formula}`, {format}", took, 0.5)
    for formula, format, mode in [
        (AVERAGE, "fp32", "nearest-even"),
        (AVERAGE, "bf16", "stochastic"),
        ("x - 0.01*tanh(x)", "fp64", "nearest-even"),
    ]:
        took = seconds(partial(repeat, formula, format, {"x": 1}, times=2000, mode=mode))
        yield within(f"2,000 repeats, `{formula}`, {format}, {mode}", took, 0.5)
    yield from beside_loops()
    took = seconds(lambda: evaluate(TEN_LINES, "fp16", ten_lines(random.random())).fix)
    yield within("Ten lines on 1,024 elements, with blame and a fix", took, 0.3)

    with browsing() as open_link:
        page = open_link("formula")
        links = [to("formula", vars=f"x:{x}") for x in range(3, 11)]
        yield within("Formula page, a new value", answer_time(page, links), 0.1)
        links = [to("formula", view="sweep", points=2000, to=end) for end in range(1000, 1006)]
        yield within("Formula page, a new sweep of 2,000 points", answer_time(page, links), 0.5)
        yield Row("The same, once cached", duration(answer_time(page, links)))
        links = [
            to("formula", f=AVERAGE, format="fp32", view="repeat", n=n) for n in range(2000, 2006)
        ]
        yield within("Formula page, 2,000 new repeats", answer_time(page, links), 0.5)
        page = open_link(to("formula", f=TEN_LINES, vars="x = [1, 2, 3, 4], weight = [1, 1, 1, 1]"))
        yield within("Formula page, ten lines on 1,024 elements", pasted_time(page, range(7)), 0.3)
