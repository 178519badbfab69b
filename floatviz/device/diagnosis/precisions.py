"""The ways to run a model, by the names that people give them."""

from dataclasses import dataclass

from floatviz.exact.errors import InputError, checked_switch
from floatviz.exact.formats import BF16, FP16, FP32, Format, get_format
from floatviz.simulate.quantization.schemes import Scheme, get_scheme


@dataclass(frozen=True)
class Precision:
    """Models run in fp32, fp16 or bf16. Any other format or scheme only stores their weights."""

    storage: Format | Scheme
    autocast: bool = False

    def __str__(self) -> str:
        return f"{self.storage} autocast" if self.autocast else str(self.storage)

    @property
    def is_native(self) -> bool:
        return self.storage in (FP32, FP16, BF16)

    @property
    def format(self) -> Format:
        """The format of the arithmetic."""
        return self.storage if isinstance(self.storage, Format) and self.is_native else FP32

    @property
    def scheme(self) -> Scheme | None:
        return self.storage if isinstance(self.storage, Scheme) else None


FULL = Precision(FP32)


def get_precision(name: object, autocast: bool = False) -> Precision:
    """A format, a scheme, or a precision as it prints, such as "fp16 autocast"."""
    autocast = checked_switch(autocast, "autocast")
    if isinstance(name, Precision):
        autocast, name = autocast or name.autocast, name.storage
    elif isinstance(name, str) and name.strip().lower().endswith("autocast"):
        name, autocast = name.strip().lower().removesuffix("autocast").rstrip(" ,"), True
    storage = _storage_named(name)
    if autocast and storage not in (FP16, BF16):
        raise InputError(f"Autocast computes in fp16 or bf16, not in {storage}.")
    return Precision(storage, autocast)


def _storage_named(name: object) -> Format | Scheme:
    try:
        return get_scheme(name)
    except InputError as not_a_scheme:
        try:
            format = get_format(name)
        except InputError:
            raise not_a_scheme from None
    if not FP32.holds(format):
        raise InputError(f"A model is compared with itself in fp32, which cannot hold {format}.")
    return format
