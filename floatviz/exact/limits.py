"""A format's limits by the names that programming languages give them, such as `FLT_MAX`."""

import re
from fractions import Fraction
from typing import NamedTuple

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import FP64, Format, get_format

_LARGEST = "the largest value"
_LOWEST = "the lowest value"
_SMALLEST_NORMAL = "the smallest normal value"
_SMALLEST = "the smallest value above zero"
_EPSILON = "the gap above 1"

FINFO = {  # in numpy and torch
    "max": _LARGEST,
    "min": _LOWEST,
    "tiny": _SMALLEST_NORMAL,
    "smallest_normal": _SMALLEST_NORMAL,
    "smallest_subnormal": _SMALLEST,
    "eps": _EPSILON,
}

# Each language's way to name a type and a limit, and what its words mean: “min” means three things.
_LANGUAGES = {
    r"(?P<type>flt(?:16|32|64)?|dbl|half)_(?P<limit>\w+)": {  # C
        "max": _LARGEST,
        "min": _SMALLEST_NORMAL,
        "true_min": _SMALLEST,
        "epsilon": _EPSILON,
    },
    r"(?:std::)?numeric_limits<(?P<type>[\w:]+)>::(?P<limit>\w+)(?:\(\))?": {  # C++
        "max": _LARGEST,
        "lowest": _LOWEST,
        "min": _SMALLEST_NORMAL,
        "denorm_min": _SMALLEST,
        "epsilon": _EPSILON,
    },
    r"(?:\w+\.)?finfo\((?:dtype=)?['\"]?(?P<type>[\w.]+)['\"]?\)\.(?P<limit>\w+)": FINFO,
    r"(?:sys\.)?(?P<type>float_info)\.(?P<limit>\w+)": {  # Python
        "max": _LARGEST,
        "min": _SMALLEST_NORMAL,
        "epsilon": _EPSILON,
    },
    r"(?:std::)?(?P<type>f16|f32|f64)::(?P<limit>\w+)": {  # Rust
        "max": _LARGEST,
        "min": _LOWEST,
        "min_positive": _SMALLEST_NORMAL,
        "epsilon": _EPSILON,
    },
    r"(?P<type>float|double|number)\.(?P<limit>\w+_\w+|(?<=number\.)\w+)": {  # Java, JavaScript
        "max_value": _LARGEST,
        "min_normal": _SMALLEST_NORMAL,
        "min_value": _SMALLEST,
        "epsilon": _EPSILON,
    },
    r"(?P<type>half|single|float|double)\.(?P<limit>[a-z]+)": {  # C#
        "maxvalue": _LARGEST,
        "minvalue": _LOWEST,
        "epsilon": _SMALLEST,
    },
}
_TYPES = {
    "flt": "fp32",
    "flt16": "fp16",
    "flt32": "fp32",
    "flt64": "fp64",
    "dbl": "fp64",
    "float_info": "fp64",
    "number": "fp64",
}


class Limit(NamedTuple):
    format: Format
    meaning: str

    @property
    def value(self) -> Fraction:
        format = self.format
        return {
            _LARGEST: format.largest,
            _LOWEST: -format.largest if format.signed else format.smallest,
            _SMALLEST_NORMAL: format.smallest_normal,
            _SMALLEST: format.smallest,
            _EPSILON: format.epsilon,
        }[self.meaning]


def named_limit(text: str) -> Limit | None:
    """None unless the text looks like a limit's name. Raises InputError for an unknown one."""
    name = text.lower().replace(" ", "")
    if not name[:1].isalpha():
        return None
    for spelling, meanings in _LANGUAGES.items():
        if found := re.fullmatch(spelling, name):
            if found["limit"] not in meanings:
                raise InputError(
                    f"{quoted(text)} is not a limit that floatviz knows. "
                    f"After this type it takes {', '.join(meanings)}."
                )
            return Limit(_format(found["type"], name), meanings[found["limit"]])
    return None


def _format(type_name: str, name: str) -> Format:
    if type_name == "float" and "finfo" in name:  # Python's own float, where C's has 32 bits
        return FP64
    return get_format(_TYPES.get(type_name, type_name.rpartition(":")[2]))
