"""What a cast does to a tensor, and the scales that make it fit."""

from collections.abc import Sequence

from floatviz.exact.formats import Format
from floatviz.exact.printing import power
from floatviz.exact.words import listed
from floatviz.simulate.casts import Profile, safe_scales
from floatviz.studies.tensor import words
from floatviz.ui import address, layout, markup
from floatviz.ui.markup import chip, tag
from floatviz.ui.tensor import findings, magnitudes, picker
from floatviz.ui.tensor.sources import Picked

DEFAULT_FORMATS = ("fp16", "bf16", "e4m3fn", "e5m2")
MAX_SCALE_EXPONENT = 40


def overview(picked: Picked, format: Format, formats: Sequence[Format], exponent: int) -> None:
    audit = findings.audit(picked, format, exponent)
    findings.show(audit, format)
    if audit.profile.binades:
        formats = list(dict.fromkeys([format, *formats]))
        magnitudes.show(audit.profile, formats, exponent, audit.damage.overflowed)
    picker.describe(picked)


def scales(picked: Picked, format: Format) -> None:
    held = picked.profile
    safe = safe_scales(held, format)
    sentence: list[object]
    if safe is None:
        sentence = ["No scale changes this tensor: it has no finite value but 0."]
    elif safe.none_vanish_from > safe.none_overflow_to:
        sentence = ["No power of two fits all of this tensor into ", chip(format), ": the largest "]
        sentence += ["with no overflow is ", _scale(safe.none_overflow_to), ", and nothing "]
        sentence += ["vanishes only from ", _scale(safe.none_vanish_from), "."]
    else:
        sentence = [
            "In ",
            chip(format),
            f" nothing{' finite' * bool(held.not_finite)} overflows or vanishes at scales from ",
        ]
        sentence += [_scale(safe.none_vanish_from), " to ", _scale(safe.none_overflow_to)]
        if safe.all_normal_from <= safe.none_overflow_to:
            sentence += [", and from ", _scale(safe.all_normal_from), " nothing is subnormal"]
        sentence += ["."]
    layout.finding(*sentence, source="exact")
    if picked.source.kind == "gradients":
        layout.note(
            "This is loss scaling: multiply the loss by a power of two, and every gradient shifts "
            "by as much. The scale is divided out again in fp32."
        )
    else:
        layout.note(
            "Multiplying by a power of two moves every value without rounding it. "
            "Whatever uses the result must divide the scale out again."
        )


def _scale(exponent: int) -> object:
    if abs(exponent) > MAX_SCALE_EXPONENT or address.current().embedded:
        return power(exponent)
    return tag("a", power(exponent), href=address.current().changed(scale=exponent), data_link="")


def comparison(picked: Picked, format: Format, formats: Sequence[Format], exponent: int) -> None:
    held = picked.profile
    audits = {each: findings.audit(picked, each, exponent) for each in [format, *formats]}
    harms = {each: audit.damage for each, audit in audits.items()}
    fitting = [
        each.name
        for each, harm in harms.items()
        if not (harm.overflowed or harm.vanished) and (each.has_infinity or not held.infinities)
    ]
    where = f"At a scale of {power(exponent)}" if exponent else "Unscaled"
    verdict = f"nothing overflows or vanishes in {listed(fitting)}" if fitting else None
    verdict = verdict or "values overflow or vanish in every format here"
    if held.nans == held.size:
        verdict = "there is nothing to compare: every value is NaN"
    layout.finding(f"{where}, {verdict}.", source="simulated")
    rows = [
        [
            chip(each),
            *(words.share(n, held.size) for n in (harm.overflowed, harm.subnormal, harm.vanished)),
            words.error(harm.error),
            _safe_range(held, each),
        ]
        for each, harm in harms.items()
    ]
    head = ["Format", "Overflow", "Subnormal", "Vanish", "Error", "Safe scales"]
    markup.show(markup.table("What each format does to the tensor", head, rows, marked=[0]))
    if held.largest:
        ends = (
            "Magnitudes run from ",
            findings.number(held.smallest),
            " to ",
            findings.number(held.largest),
        )
        zeros = f", apart from zeros ({words.share(held.zeros, held.size)})" * bool(held.zeros)
        layout.note(ends, zeros, ". ", words.ERROR_MEANS)


def _safe_range(held: Profile, format: Format) -> str:
    if (safe := safe_scales(held, format)) is None:
        return "any"
    low, high = safe.none_vanish_from, safe.none_overflow_to
    return f"{power(low)} to {power(high)}" if low <= high else "none"
