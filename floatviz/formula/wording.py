"""The phrases that a formula's findings share."""

from fractions import Fraction

from floatviz.exact.printing import about, brief, percent
from floatviz.exact.stored import Stored
from floatviz.exact.values import is_finite
from floatviz.formula.truth import Truth

WHOLLY_WRONG = 0.5  # a result that is further off than this has not one good bit


def shown(number: Stored, digits: int | None = None) -> str:
    return "NaN" if number.kind == "nan" else brief(number.value, digits or digits_for(number))


def digits_for(number: Stored) -> int:
    """Enough digits to tell a value from its neighbours, and to show a 16-bit one near 1 whole."""
    return 18 if number.format.precision > 32 else 12


def against(result: Stored, true: Truth) -> str:
    """The clause that follows a result and sets it beside the true value."""
    error = true.relative_error(result.value)
    if error == 0:
        return f", which is the true value{true.how_nearly}"
    if true.value is not None and not is_finite(true.value):
        return ", and the formula has no finite true value"
    clause = f", where the true value is {true.text(digits_for(result))}"
    return clause if error is None else f"{clause} (off by {share(error)})"


def share(relative_error: Fraction | float) -> str:
    """A finite relative error, in the form that is easiest to read at its size."""
    error = Fraction(relative_error)
    if error > 10:
        return f"{about(error)} times the value"
    return percent(error) if error >= 1e-6 or not error else f"1 part in {about(1 / error, 2)}"
