"""The controls."""

from floatviz.exact.words import listed
from floatviz.simulate.sums.method import DEFAULT_BLOCK, ORDERS, checked_method
from floatviz.studies.sums.asked import KINDS, MAX_TERMS, TYPED, Asked
from floatviz.ui import address, controls, reading

PRESETS: dict[str, dict[str, object]] = {
    "Adding 3": {},
    "Adding 30 instead": {"x": 30, "n": 200},
    "Counting stalls": {"x": 1, "n": 3000},
    "The harmonic series stops": {"terms": "harmonic", "n": 10_000_000, "storage": "fp32"},
    "Attention overflows": {"x": 1, "times": 200, "n": 512},
    "Order matters": {"values": "16777216, 1, 1, 1", "storage": "fp32"},
    "Stochastic": {"terms": "uniform", "n": 10_000, "storage": "bf16", "mode": "stochastic"},
}
_SECOND_LIST = "With a second number or list, the sum is a dot product."
_FUSED = "Products are not rounded, as in `__hfma`."
_MOVED = ("at",)  # the addition on show, which another sum may not have
_TAKEN_BY = {
    "x": ("constant",),
    "values": ("list",),
    "repeat": ("list",),
    "times": TYPED,
    "fused": TYPED,
}


def draw() -> Asked:
    here = address.current()
    if "values" in here.values:
        here.values.setdefault("terms", "list")
    with controls.row():
        kind = controls.choice("terms", "Terms", "constant", KINDS, clears=(*_MOVED, *_TAKEN_BY))
        values = times = ""
        if kind == "constant":
            values = controls.text("x", "Term", "3", help=reading.HELP, width=110)
        if kind == "list":
            repeat = controls.integer("repeat", "Repeat", 1, 1, MAX_TERMS, clears=_MOVED)
        else:
            repeat = controls.integer("n", "How many", 1200, 1, MAX_TERMS, clears=_MOVED)
        storage = controls.format("storage", "Storage", width=110)
        accumulator = controls.format("accumulator", "Accumulator", storage.name, width=110)
        order = controls.choice("order", "Order", ORDERS[0], ORDERS, width=130)
        with controls.more():
            output = controls.format("output", "Output", accumulator.name)
            mode = controls.mode()
            start = controls.text("start", "Start at", "0")
            if kind == "constant":
                times = controls.text("times", "Times", "", help=_SECOND_LIST)
            fused = kind in TYPED and controls.toggle("fused", "Fused multiply-add", help=_FUSED)
            block = controls.integer("block", "Terms in a block", DEFAULT_BLOCK, 1, MAX_TERMS)
            seed = controls.seed(help="For random terms and stochastic rounding.")
    if kind == "list":
        with controls.row():
            values = controls.text("values", "Numbers", "2048, 1, 1, 1", lines=2, clears=_MOVED)
            times = controls.text(
                "times", "Times (optional)", "", lines=2, clears=_MOVED, help=_SECOND_LIST
            )
    controls.presets({name: address.to("sum", **preset) for name, preset in PRESETS.items()})
    for name, kinds in _TAKEN_BY.items():
        if name in here.values and kind not in kinds:
            here.problems[name] = f"“{name}” is not used: it goes with terms={listed(kinds, 'or')}."
    options = {"accumulator": accumulator, "output": output, "mode": mode, "seed": seed}
    method = checked_method(storage, **options, fused=fused, order=order, block=block)
    return Asked(kind, values, times, repeat, start, method)
