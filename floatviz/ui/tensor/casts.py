"""What a cast does to a tensor, and the scales that make it fit."""

from collections.abc import Sequence

from floatviz.exact.formats import Format
from floatviz.exact.printing import power
from floatviz.exact.words import listed
from floatviz.simulate.casts import Damage, Profile, cast_damage, safe_scales
from floatviz.ui import address, layout, markup
from floatviz.ui.markup import chip, tag
from floatviz.ui.tensor import magnitudes, picker, words
from floatviz.ui.tensor.sources import Picked

DEFAULT_FORMATS = ("fp16", "bf16", "e4m3fn", "e5m2")
MAX_SCALE_EXPONENT = 40


def damage(picked: Picked, format: Format, exponent: int) -> Damage:
    return picked.ask(cast_damage, picked.profile, format, exponent)


def overview(picked: Picked, format: Format, formats: Sequence[Format], exponent: int) -> None:
    held, formats = picked.profile, list(dict.fromkeys([format, *formats]))
    scaled = f"Scaled by {power(exponent)} and cast" if exponent else "Cast"
    harm = damage(picked, format, exponent)
    outcome = _outcome(held, harm, format)
    layout.finding(f"{scaled} to ", chip(format), ", ", outcome, source="simulated")
    if held.binades:
        magnitudes.show(held, formats, exponent, harm.overflowed)
    picker.describe(picked)


def _outcome(held: Profile, harm: Damage, format: Format) -> str:
    past = "to infinity" if format.has_infinity else "to NaN" if format.has_nan else "to the limit"
    harms = [
        words.some(count, held.size, one, many)
        for count, one, many in (
            (harm.overflowed, f"overflows {past}", f"overflow {past}"),
            (harm.lost_infinities, f"goes from infinity {past}", f"go from infinity {past}"),
            (harm.vanished, "vanishes to 0", "vanish to 0"),
            (harm.subnormal, "is subnormal", "are subnormal"),
        )
        if count
    ]
    harms[1:] = [phrase.replace(" of the values", "") for phrase in harms[1:]]
    text = listed(harms) if harms else "nothing overflows, vanishes or turns subnormal"
    if harm.error is not None:
        rest = " of the rest" * (harm.overflowed > 0 and format.has_nan)
        text += f"; the error{rest} is {words.error(harm.error)}"
    if held.not_finite:
        text += (
            f" ({words.some(held.not_finite, held.size, 'was', 'were')} already NaN or infinite)"
        )
    return text + "."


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
    layout.note(
        "This is loss scaling: multiply the loss by a power of two, and every gradient shifts by "
        "as much. The scale is divided out again in fp32."
    )


def _scale(exponent: int) -> object:
    if abs(exponent) > MAX_SCALE_EXPONENT or address.current().embedded:
        return power(exponent)
    return tag("a", power(exponent), href=address.current().changed(scale=exponent), data_link="")


def comparison(picked: Picked, format: Format, formats: Sequence[Format], exponent: int) -> None:
    held = picked.profile
    harms = {each: damage(picked, each, exponent) for each in dict.fromkeys([format, *formats])}
    fitting = [
        each.name
        for each, harm in harms.items()
        if not harm.overflowed + harm.vanished + harm.lost_infinities
    ]
    where = f"At a scale of {power(exponent)}" if exponent else "Unscaled"
    verdict = f"nothing overflows or vanishes in {listed(fitting)}" if fitting else None
    verdict = verdict or "values overflow or vanish in every format here"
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
            words.number(held.smallest),
            " to ",
            words.number(held.largest),
        )
        zeros = f", apart from zeros ({words.share(held.zeros, held.size)})" * bool(held.zeros)
        layout.note(ends, zeros, ". ", words.ERROR_MEANS)


def _safe_range(held: Profile, format: Format) -> str:
    if (safe := safe_scales(held, format)) is None:
        return "any"
    low, high = safe.none_vanish_from, safe.none_overflow_to
    return f"{power(low)} to {power(high)}" if low <= high else "none"
