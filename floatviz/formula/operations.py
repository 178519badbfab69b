"""The one table of operations, which rounded results, true values and experiments all use."""

import math
import operator
from collections.abc import Callable
from enum import Enum, auto
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import arb, fmpq

from floatviz.exact.arithmetic import add, divide, multiply, subtract
from floatviz.exact.values import (
    INFINITY,
    MINUS_INFINITY,
    Value,
    is_finite,
    is_nan,
    is_negative,
    negated,
)
from floatviz.formula import rationals, recipes
from floatviz.formula.bounds import MAX_EXACT_BITS, Lean, as_fraction, as_real
from floatviz.formula.rationals import ONE, ZERO, inverse, transcendental


class Float64(Enum):
    """How far the float64 form of an operation can be trusted."""

    EXACT = auto()
    NEAREST = auto()  # correctly rounded, as IEEE 754 demands
    CLOSE = auto()  # to 40 bits at least
    UNSTABLE = auto()  # it may cancel


class Shape(Enum):
    EACH = auto()  # each element of the result comes from the same element of the operands
    ONE = auto()  # all the elements make one number
    ALL = auto()  # each element of the result depends on all of them


class Primitive(NamedTuple):
    arity: int
    exact: rationals.Function  # on any values; None if no Fraction holds the result
    ball: Callable[..., arb]
    in_float64: Callable[..., Any]
    trust: Float64 = Float64.CLOSE
    ratio: Callable[..., fmpq | None] | None = None  # `exact` for FLINT's quicker fractions
    addends: Callable[..., tuple[Value, Value]] | None = None  # if it ends in an addition
    lean: Lean | None = None
    is_test: bool = False  # it gives 1 or 0
    shape: Shape = Shape.EACH


class Recipe(NamedTuple):
    arity: int
    build: Callable[..., recipes.Column]
    shape: Shape = Shape.EACH
    trust: Float64 = Float64.CLOSE
    lean: Lean | None = None
    addends: None = None
    is_test: bool = False


Operation = Primitive | Recipe


def _rational(
    arity: int, exact: rationals.Function, plain: Callable[..., Any], trust: Float64, **more: Any
) -> Primitive:
    """One that the same Python expression works out on balls, on arrays and on ratios."""
    return Primitive(arity, exact, plain, plain, trust, plain, **more)


def _function(name: str, exact: rationals.Function, lean: Lean | None = None) -> Primitive:
    def ball(x: arb) -> arb:
        # Too few bits give exp(-1e300) as "about zero". Asking for more keeps its sign.
        y = getattr(x, name)()
        return arb.nan() if name in ("exp", "erfc") and not y > 0 else y

    in_float64 = getattr(np, name, None) or np.vectorize(getattr(math, name), otypes=[float])
    return Primitive(1, exact, ball, in_float64, lean=lean)


def _logarithm(base: int, in_float64: Callable[..., Any]) -> Primitive:
    return Primitive(1, rationals.log_to(base), lambda x: x.log_base(base), in_float64)


def _difference(x: Any, y: Any) -> Any:
    """One ball less itself is exactly 0, as it must be at the largest element of x - max(x)."""
    return arb(0) if x is y and type(x) is arb else x - y


def _power(x: arb, y: arb) -> arb:
    """As with exp, a power that is "about zero" needs more bits to show its sign."""
    power = x**y
    return arb.nan() if power.contains(0) and not x.contains(0) else power


def _small_power(x: fmpq, y: fmpq) -> fmpq | None:
    return x ** int(y.p) if y.q == 1 and abs(y) <= 16 else None


def _choice(
    choose: Callable[..., Any], keeps_nan: bool, in_float64: Callable[..., Any]
) -> Primitive:
    def ball(x: arb, y: arb) -> arb:
        return getattr(x, choose.__name__)(y) if x.overlaps(y) else choose(x, y)

    def with_signed_zeros(x: Any, y: Any) -> Any:
        zero = x + y if choose is max else -(-x - y)
        return np.where((x == 0) & (y == 0), zero, in_float64(x, y))

    exact = rationals.choice(choose, keeps_nan)
    return Primitive(2, exact, ball, with_signed_zeros, Float64.EXACT, choose)


def _staircase(exact: rationals.Function, in_float64: Callable[..., Any]) -> Primitive:
    """A function that never falls, so a ball's result is known if both its ends agree."""

    def ball(x: arb) -> arb:
        if not abs(x) < 2**MAX_EXACT_BITS:
            return arb.nan()
        low, high = (exact(_on_the_same_stair(end)) for end in (x.lower(), x.upper()))
        return arb(as_real(low)) if low is not None and low == high else arb.nan()

    return Primitive(1, exact, ball, in_float64, Float64.EXACT)


def _on_the_same_stair(end: arb) -> Fraction:
    """Stairs begin at halves, so any number near 0 will do for exp(-1e9) and its billion bits."""
    return as_fraction((end.sgn() / 4 if abs(end) < 0.25 else end).fmpq())


def _test(holds: Callable[..., Any]) -> Primitive:
    def ball(x: arb, y: arb) -> arb:
        if x is y:
            return arb(int(holds(0, 0)))
        return arb.nan() if x.overlaps(y) else arb(int(holds(x, y)))

    def in_float64(x: Any, y: Any) -> Any:
        return holds(x, y).astype(float)

    return Primitive(2, rationals.test(holds), ball, in_float64, Float64.EXACT, is_test=True)


def _kind_test(holds: Callable[[Value], bool], in_numpy: Callable[..., Any]) -> Primitive:
    return Primitive(
        1,
        rationals.test(holds),
        lambda x: arb(int(holds(ONE))),
        lambda x: in_numpy(x).astype(float),
        Float64.EXACT,
        is_test=True,
    )


def _remainder(is_floored: bool, in_float64: Callable[..., Any]) -> Primitive:
    whole = _whole(math.floor, np.floor) if is_floored else _whole(math.trunc, np.trunc)

    def ball(x: arb, y: arb) -> arb:
        return x - y * whole.ball(x / y)

    return Primitive(2, rationals.remainder(is_floored), ball, in_float64)


def _whole(choose: Callable[..., int], in_float64: Callable[..., Any]) -> Primitive:
    return _staircase(rationals.to_whole(choose), in_float64)


def _half_up(x: Any) -> Any:
    below = np.floor(x)
    return np.copysign(np.where(x - below >= 0.5, below + 1, below), x)


def _reduction(build: Callable[..., recipes.Column], arity: int = 1, **more: Any) -> Recipe:
    return Recipe(arity, build, Shape.ONE, **more)


EXACT, NEAREST, UNSTABLE = Float64.EXACT, Float64.NEAREST, Float64.UNSTABLE

OPERATIONS: dict[str, Operation] = {
    "round": _rational(1, lambda x: x, lambda x: x, EXACT),  # a literal, a variable or a cast
    "neg": _rational(1, negated, operator.neg, EXACT),
    "abs": _rational(1, lambda x: negated(x) if is_negative(x) else x, abs, EXACT),
    "+": _rational(2, add, operator.add, NEAREST, addends=lambda x, y: (x, y)),
    "-": _rational(2, subtract, _difference, NEAREST, addends=lambda x, y: (x, negated(y))),
    "*": _rational(2, multiply, operator.mul, NEAREST),
    "/": _rational(2, divide, operator.truediv, NEAREST),
    "fma": _rational(
        3,
        lambda x, y, z: add(multiply(x, y), z),
        lambda x, y, z: x * y + z,
        UNSTABLE,
        addends=lambda x, y, z: (multiply(x, y), z),
    ),
    "^": Primitive(2, rationals.power, _power, np.power, ratio=_small_power),
    "sqrt": Primitive(1, rationals.sqrt, arb.sqrt, np.sqrt, NEAREST),
    "mod": _remainder(True, np.mod),
    "fmod": _remainder(False, np.fmod),
    "min": _choice(min, False, np.fmin),
    "max": _choice(max, False, np.fmax),
    "minimum": _choice(min, True, np.minimum),
    "maximum": _choice(max, True, np.maximum),
    "floor": _whole(math.floor, np.floor),
    "ceil": _whole(math.ceil, np.ceil),
    "trunc": _whole(math.trunc, np.trunc),
    "rint": _whole(round, np.rint),
    "round_away": _whole(rationals.half_away, lambda x: np.copysign(_half_up(abs(x)), x)),
    "round_up": _whole(rationals.half_up, _half_up),
    "sign": _staircase(rationals.sign, lambda x: np.sign(x) + 0.0),
    "==": _test(operator.eq),
    "!=": _test(operator.ne),
    "<": _test(operator.lt),
    "<=": _test(operator.le),
    ">": _test(operator.gt),
    ">=": _test(operator.ge),
    "signbit": Primitive(
        1,
        rationals.test(is_negative),
        lambda x: arb.nan() if x.contains(0) else arb(int(x < 0)),
        lambda x: np.signbit(x).astype(float),
        EXACT,
        is_test=True,
    ),
    "isnan": _kind_test(is_nan, np.isnan),
    "isinf": _kind_test(lambda x: abs(x) == INFINITY, np.isinf),
    "isfinite": _kind_test(is_finite, np.isfinite),
    "where": Primitive(
        3,
        lambda test, x, y: x if test else y,
        lambda test, x, y: arb.nan() if test.contains(0) else x,
        lambda test, x, y: np.where(test != 0, x, y),
        EXACT,
    ),
    "exp": _function("exp", transcendental(ONE, INFINITY, ZERO)),
    "expm1": _function("expm1", transcendental(None, INFINITY, -ONE), Lean.TOWARD_ZERO),
    "log": _function("log", rationals.log),
    "log1p": _function("log1p", rationals.log1p),
    "log2": _logarithm(2, np.log2),
    "log10": _logarithm(10, np.log10),
    "sin": _function("sin", transcendental()),
    "cos": _function("cos", transcendental(ONE)),
    "tan": _function("tan", transcendental()),
    "asin": _function("asin", inverse(-1, 1, {0: ZERO})),
    "acos": _function("acos", inverse(-1, 1, {1: ZERO})),
    "atan": _function("atan", transcendental(None, None, None)),
    "atan2": Recipe(2, recipes.atan2, trust=UNSTABLE),
    "sinh": _function("sinh", transcendental(None, INFINITY, MINUS_INFINITY)),
    "cosh": _function("cosh", transcendental(ONE, INFINITY, INFINITY)),
    "tanh": _function("tanh", transcendental(None, ONE, -ONE), Lean.TOWARD_ZERO),
    "asinh": _function("asinh", transcendental(None, INFINITY, MINUS_INFINITY)),
    "acosh": _function("acosh", inverse(1, INFINITY, {1: ZERO, INFINITY: INFINITY})),
    "atanh": _function("atanh", inverse(-1, 1, {-1: MINUS_INFINITY, 0: ZERO, 1: INFINITY})),
    "erf": _function("erf", transcendental(None, ONE, -ONE), Lean.TOWARD_ZERO),
    "erfc": _function("erfc", transcendental(ONE, ZERO, 2 * ONE), Lean.TOWARD_ZERO),
    "exp2": Recipe(1, lambda do, x: do("^", 2, x)),
    "exp10": Recipe(1, lambda do, x: do("^", 10, x)),
    "rsqrt": Recipe(1, recipes.rsqrt),
    "reciprocal": Recipe(1, lambda do, x: do("/", 1, x)),
    "square": Recipe(1, lambda do, x: do("*", x, x)),
    "hypot": Recipe(2, recipes.hypot),
    "fract": Recipe(1, lambda do, x: do("-", x, do("floor", x))),
    "lerp": Recipe(3, recipes.lerp, trust=UNSTABLE),
    "addcmul": Recipe(4, lambda do, x, a, b, by: do("fma", do("*", by, a), b, x), trust=UNSTABLE),
    "addcdiv": Recipe(4, lambda do, x, a, b, by: do("fma", by, do("/", a, b), x), trust=UNSTABLE),
    "relu": Recipe(1, lambda do, x: do("where", do("<", x, 0), 0, x), trust=EXACT),
    "sigmoid": Recipe(1, recipes.sigmoid, lean=Lean.TOWARD_ZERO),
    "silu": Recipe(1, recipes.silu, lean=Lean.TOWARD_ZERO),
    "gelu": Recipe(1, recipes.gelu, lean=Lean.TOWARD_ZERO),
    "gelu_tanh": Recipe(1, recipes.gelu_tanh, lean=Lean.TOWARD_ZERO),
    "softplus": Recipe(1, recipes.softplus, lean=Lean.UP),
    "logsigmoid": Recipe(1, recipes.log_sigmoid, lean=Lean.DOWN),
    "sum": _reduction(lambda do, x: do.fold("+", x)),
    "amax": _reduction(lambda do, x: do.fold("maximum", x), trust=EXACT),
    "amin": _reduction(lambda do, x: do.fold("minimum", x), trust=EXACT),
    "mean": _reduction(recipes.mean),
    "norm": _reduction(recipes.norm),
    "dot": _reduction(recipes.dot, 2, trust=UNSTABLE),
    "var": _reduction(recipes.variance, 2, trust=UNSTABLE),
    "std": _reduction(recipes.deviation, 2, trust=UNSTABLE),
    "logsumexp": _reduction(recipes.logsumexp, trust=UNSTABLE, lean=Lean.UP),
    "pick": _reduction(lambda do, x, index: do.pick(x, index), 2, trust=EXACT),
    "join": Recipe(2, lambda do, *parts: do.join(*parts), Shape.ALL, EXACT),
    "softmax": Recipe(1, recipes.softmax, Shape.ALL, lean=Lean.TOWARD_ZERO),
    "log_softmax": Recipe(1, recipes.log_softmax, Shape.ALL, UNSTABLE, Lean.DOWN),
    "rms_norm": Recipe(2, recipes.rms_norm, Shape.ALL),
    "layer_norm": Recipe(2, recipes.layer_norm, Shape.ALL, UNSTABLE),
}
