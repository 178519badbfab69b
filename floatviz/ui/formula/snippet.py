"""The code under "Reproduce this": numpy where that gives the same bits, and else floatviz."""

from collections.abc import Callable

from floatviz.exact.formats import FP32, FP64
from floatviz.exact.modes import Mode
from floatviz.exact.rounding import round_number
from floatviz.formula.repeats import Repeat
from floatviz.formula.steps import Step
from floatviz.studies.formula.asked import Asked
from floatviz.ui.formula.shared import evaluated
from floatviz.ui.snippets import NUMPY_DTYPES, literal, with_imports

Maker = Callable[[], str]

_ALWAYS_ALIKE = ("round", "neg", "abs", "+", "-", "*", "/", "sqrt")  # IEEE 754 fixes their bits
_THROUGH_FLOAT64 = ("^", "fma", "exp", "expm1", "log", "log1p", "sin", "cos", "tanh")
_WIDE_CALLS = {"^": "np.power({}, {})", "fma": "{} * {} + {}"}


def for_steps(asked: Asked) -> str:
    steps = evaluated(asked).steps
    if steps[-1].is_vector:
        return with_imports(f"print(fv.evaluate({_arguments(asked)}).values)")
    printed = f"  # {float(steps[-1].result)!r}"
    if not all(map(_suits_numpy, steps)):
        return with_imports(f"print(float(fv.evaluate({_arguments(asked)}))){printed}")
    lines = [f"s{step.number} = {_in_numpy(step)}" for step in steps]
    return with_imports("\n".join([*lines, f"print(float(s{len(steps)})){printed}"]))


def for_repeat(asked: Asked, repeated: Repeat) -> str:
    evaluation, times, variable = evaluated(asked), len(repeated.values) - 1, repeated.variable
    steps, typed = evaluation.steps, evaluation.program.variables[variable]
    printed = f"  # {float(repeated)!r}"
    plain = all(
        _suits_numpy(step)
        and step.operation in _ALWAYS_ALIKE
        and step.result.format == asked.format
        for step in steps
    )
    if not plain:
        arguments = _arguments(asked, times=times, variable=variable)
        return with_imports(f"print(float(fv.repeat({arguments}))){printed}")
    x = next(f"s{step.number}" for step in steps if step.instruction.operands == (typed,))
    lines = [f"s{step.number} = {_in_numpy(step)}" for step in steps if not step.operands]
    lines.append(f"for _ in range({times}):")
    lines += [f"    s{step.number} = {_in_numpy(step)}" for step in steps if step.operands]
    lines += [f"    {x} = s{len(steps)}", f"print(float({x})){printed}"]
    return with_imports("\n".join(lines))


def for_sweep(asked: Asked, **options: object) -> str:
    return with_imports(f"print(fv.sweep({_arguments(asked, **options)}))")


def _arguments(asked: Asked, **more: object) -> str:
    """Those that differ from the defaults. `repr` keeps a visitor's text inside its quotes."""
    defaults = Asked._field_defaults
    arguments = asked.arguments | {"format": asked.format.name} | more
    given = [f"{k}={v!r}" for k, v in arguments.items() if k not in defaults or v != defaults[k]]
    return ", ".join(given)


def _suits_numpy(step: Step) -> bool:
    """Whether numpy gives these bits, though it goes by way of float64 or float32."""
    result, format = step.result, step.result.format
    if step.operation not in (*_ALWAYS_ALIKE, *_THROUGH_FLOAT64) or step.is_vector:
        return False
    if step.instruction.by_way_of:
        return False
    if format.name not in NUMPY_DTYPES or result.mode is not Mode.NEAREST_EVEN or result.saturate:
        return False
    if step.operation in _THROUGH_FLOAT64 and format == FP64:
        return False
    if result.kind == "nan" or format == FP64:
        return True
    carriers = [FP64] if format == FP32 else [FP64, FP32]
    hops = [round_number(round_number(result.exact, wide), format) for wide in carriers]
    return all(hop.code == result.code for hop in hops)


def _in_numpy(step: Step) -> str:
    format, operation = step.result.format, step.operation
    dtype = NUMPY_DTYPES[format.name]
    if not step.operands:
        return f"{dtype}({literal(float(round_number(step.result.exact, FP64)))})"
    names = [f"s{operand.number}" for operand in step.operands]
    if operation == "round":
        return f"{dtype}(float({names[0]}))"
    if operation not in _ALWAYS_ALIKE:  # numpy's own narrow exp is not correctly rounded
        call = _WIDE_CALLS.get(operation, f"np.{operation}({{}})")
        return f"{dtype}({call.format(*(f'float({name})' for name in names))})"
    pairs = zip(names, step.operands, strict=True)
    names = [
        name if one.result.format == format else f"{dtype}(float({name}))" for name, one in pairs
    ]
    if len(names) == 2:
        return f" {operation} ".join(names)
    return f"-{names[0]}" if operation == "neg" else f"np.{operation}({names[0]})"
