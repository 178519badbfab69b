"""The controls that say which values share a scale, on Tensor and on Linear."""

from floatviz.simulate.quantization.schemes import SCHEMES, Scheme, get_scheme
from floatviz.ui import controls

SHARING = {"tensor": "tensor", "channel": "channel"} | {
    str(size): f"group of {size}" for size in (16, 32, 64, 128)
}


def ask(name: str) -> Scheme:
    """The named scheme, with those of the options `per` and `zero` that it has."""
    scheme = SCHEMES[name]
    if not scheme.has_fixed_blocks:
        per = controls.choice("per", "One scale per", "tensor", SHARING, width=150)
        scheme = get_scheme(scheme, per=int(per) if per.isdigit() else per)
    if scheme.may_have_zero_point:
        zero_point = controls.toggle("zero", "Zero point", scheme.zero_point)
        scheme = get_scheme(scheme, zero_point=zero_point)
    return scheme
