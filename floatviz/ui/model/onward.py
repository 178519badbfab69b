"""Links that open one operation's very numbers on other pages, and say what they leave out."""

import math

import numpy as np
from markupsafe import Markup

from floatviz.device.diagnosis.precisions import Precision
from floatviz.device.diagnosis.records import Operation
from floatviz.device.model_records import Calculation, Dot, Excerpt, Stretch
from floatviz.exact.printing import about, exact
from floatviz.exact.words import counted
from floatviz.simulate.quantization.schemes import SCHEMES, Scheme
from floatviz.ui import markup
from floatviz.ui.markup import tag
from floatviz.ui.tensor.sharing import SHARING

_OWN_SCALES = ", and takes its scales from these alone"


def links(excerpt: Excerpt, operation: Operation, precision: Precision) -> Markup:
    format, scheme = operation.format, precision.scheme
    # Only weights that these pages can store as the model did go to them unquantized.
    weights = excerpt.weights if scheme and _is_in_menus(scheme) else None
    items = []
    if dot := excerpt.dot:
        items.append(_linear(dot, format, scheme, weights))
    if scheme and weights:
        items.append(_tensor_of_weights(weights, scheme))
    else:
        items.append(_tensor_of_result(excerpt.row, operation, precision))
    if excerpt.calculation:
        items.append(_formula(excerpt.calculation, format))
    formats = list(dict.fromkeys(["fp32", format]))
    bits = markup.link("Bits", "bits", x=exact(excerpt.true), formats=formats)
    # Bits knows nothing of a scheme, so it cannot show what quantized weights made of the value.
    shown = "the value that it should be" if excerpt.weights else "how this value is stored"
    items.append([bits, f" shows {shown}."])
    return markup.join(_fate(excerpt), tag("ul.elsewhere", [tag("li", item) for item in items]))


def _fate(excerpt: Excerpt) -> Markup:
    opening = f"Its value at [{', '.join(map(str, excerpt.position))}]"
    true, result = (markup.mono(about(value, 8)) for value in (excerpt.true, excerpt.result))
    if excerpt.true == excerpt.result or math.isnan(excerpt.true):
        return tag("p", opening, " is ", result, ".")
    return tag("p", opening, " should be ", true, ", and comes out as ", result, ".")


def _formula(calculation: Calculation, format: str) -> list[object]:
    formula, variables = calculation
    link = markup.link(
        "Formula", "formula", f=formula, vars=variables, format=format, rules="torch"
    )
    return [link, " works out this value, as ", markup.mono(formula), "."]


def _tensor_of_result(row: Stretch, operation: Operation, precision: Precision) -> list[object]:
    """A result in fp32 is cast to 16 bits, since a cast to fp32 would show nothing."""
    format = next(
        name for name in (operation.format, precision.format.name, "fp16") if name != "fp32"
    )
    link = markup.link("Tensor", "tensor", data="paste", values=_listed(row), format=format)
    left_out = ", and leaves out the other rows" if math.prod(operation.shape[:-1]) > 1 else ""
    cast = "this value" if row.row_length == 1 else f"{_share(row, 'value')} of its row"
    return [link, f" casts {cast} to {format}{left_out}."]


def _tensor_of_weights(weights: Stretch, scheme: Scheme) -> list[object]:
    shown = {"view": "quantize", "scheme": scheme.name, "index": weights.place, **_options(scheme)}
    link = markup.link("Tensor", "tensor", data="paste", values=_listed(weights), **shown)
    scales = _OWN_SCALES if _shares_scales_beyond(scheme, weights) else ""
    return [link, f" quantizes {_share(weights, 'weight')} of this output's row{scales}."]


def _linear(dot: Dot, format: str, scheme: Scheme | None, weights: Stretch | None) -> list[object]:
    said = f" adds up {_share(dot.inputs, 'product')} of this value"
    if dot.keeps_largest and not dot.inputs.is_whole:
        said += ", the largest"
    if dot.has_bias:
        said += ", without the bias"
    quantizing = {}
    if scheme and weights:
        quantizing = {"quantize": scheme.name, **_options(scheme)}
        if _shares_scales_beyond(scheme, weights):
            said += _OWN_SCALES
    link = markup.link(
        "Linear",
        "linear",
        own="both",
        x_data="paste",
        x_values=_listed(dot.inputs),
        w_data="paste",
        w_values=_listed(weights or dot.weights),
        formats=format,
        **quantizing,
    )
    return [link, f"{said}."]


def _listed(stretch: Stretch) -> str:
    """With the fewest digits that tell fp32's values apart."""
    return f"[{','.join(map(str, np.array(stretch.values, np.float32)))}]"


def _share(stretch: Stretch, noun: str) -> str:
    whole = f"the {counted(stretch.row_length, noun)}"
    return whole if stretch.is_whole else f"only {len(stretch.values)} of {whole}"


def _is_in_menus(scheme: Scheme) -> bool:
    return scheme.name in SCHEMES and (scheme.has_fixed_blocks or str(scheme.per) in SHARING)


def _options(scheme: Scheme) -> dict[str, object]:
    return {
        "per": None if scheme.has_fixed_blocks else scheme.per,
        "zero": scheme.zero_point if scheme.may_have_zero_point else None,
    }


def _shares_scales_beyond(scheme: Scheme, weights: Stretch) -> bool:
    """Whether weights that the link leaves out had a say in the scales."""
    if scheme.per == "channel":
        return not weights.is_whole
    if isinstance(scheme.per, str) or scheme.block_height > 1 or scheme.name == "nvfp4":
        return True  # nvfp4 has one more scale, for the whole tensor
    return weights.row_length % scheme.per != 0
