"""What low precision does to your own numbers. The manual is docs/api.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from floatviz.exact.errors import InputError
from floatviz.exact.formats import Format, Specials, get_format
from floatviz.exact.modes import Mode
from floatviz.exact.rounding import Rounded, round_number
from floatviz.exact.stored import Stored, decode

if TYPE_CHECKING:
    from floatviz.device.diagnosis.batches import compare_batch
    from floatviz.device.diagnosis.compare import compare
    from floatviz.device.diagnosis.diagnose import diagnose
    from floatviz.formula.evaluation import evaluate
    from floatviz.formula.repeats import repeat
    from floatviz.formula.sweeps import sweep
    from floatviz.inputs.reading import Reading
    from floatviz.probe.report import probe
    from floatviz.simulate.linear import simulate_linear
    from floatviz.simulate.rounding import round_array
    from floatviz.studies.sums.total import accumulate
    from floatviz.studies.tensor.audit import audit
    from floatviz.studies.tensor.quantized import quantize
    from floatviz.studies.training.run import train
    from floatviz.studies.working.conversion import working

# These load numpy, numba, FLINT or torch, which the first page must not wait for.
_LOADED_ON_USE = {
    "Reading": "floatviz.inputs.reading",
    "accumulate": "floatviz.studies.sums.total",
    "audit": "floatviz.studies.tensor.audit",
    "compare": "floatviz.device.diagnosis.compare",
    "compare_batch": "floatviz.device.diagnosis.batches",
    "diagnose": "floatviz.device.diagnosis.diagnose",
    "evaluate": "floatviz.formula.evaluation",
    "probe": "floatviz.probe.report",
    "quantize": "floatviz.studies.tensor.quantized",
    "repeat": "floatviz.formula.repeats",
    "round_array": "floatviz.simulate.rounding",
    "simulate_linear": "floatviz.simulate.linear",
    "sweep": "floatviz.formula.sweeps",
    "train": "floatviz.studies.training.run",
    "working": "floatviz.studies.working.conversion",
}

__all__ = [
    "Format",
    "InputError",
    "Mode",
    "Reading",
    "Rounded",
    "Specials",
    "Stored",
    "accumulate",
    "audit",
    "compare",
    "compare_batch",
    "decode",
    "diagnose",
    "evaluate",
    "get_format",
    "probe",
    "quantize",
    "repeat",
    "round_array",
    "round_number",
    "simulate_linear",
    "sweep",
    "train",
    "working",
]


def __getattr__(name: str) -> Any:
    if name not in _LOADED_ON_USE:
        raise AttributeError(f"module 'floatviz' has no attribute {name!r}")
    function = getattr(import_module(_LOADED_ON_USE[name]), name)
    return globals().setdefault(name, function)  # by now `probe` is its package, which is callable


def __dir__() -> list[str]:
    return __all__
