"""Why zero, infinity and NaN have the bits that they have."""

from floatviz.exact.formats import Specials
from floatviz.exact.stored import Stored

_RESERVED = "An exponent field of all ones is set aside for infinity and NaN."


def why_these_bits(number: Stored) -> list[str]:
    """Sentences that serve both ways. There are none for an ordinary number."""
    format = number.format
    if number.kind == "zero":
        zero = "Zero has no leading 1, so it has its own code: exponent and fraction all zeros."
        return [zero, "The sign bit is 1, which makes it -0."] if number.negative else [zero]
    if number.kind == "infinity":
        sign = "1, so it is -inf" if number.negative else "0, so it is +inf"
        said = [_RESERVED, "With a fraction of all zeros, it means infinity."]
        return [*said, f"The sign bit is {sign}."] if format.signed else said
    if number.kind != "nan":
        return []
    if format.specials is Specials.NAN_ON_TOP:
        return [f"{format} has no infinity. An exponent and fraction of all ones mean NaN."]
    if format.specials is Specials.NAN_FOR_MINUS_ZERO:
        return [f"{format} has no infinity and no -0. The code that -0 would have means NaN."]
    manner = "0, so it is signalling" if number.signalling else "1, so it is quiet"
    return [
        _RESERVED,
        "With any 1 in the fraction, it means NaN: not a number.",
        f"The first fraction bit is {manner}.",
    ]
