"""How kernels are compiled, and the few machine operations that numba lacks."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.extending import intrinsic, is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])


def helper(function: Function) -> Function:
    """Compile a function that kernels call. Inlining it lets their loops vectorise."""
    return cast(
        Function,
        njit(
            function,
            forceinline=True,
            error_model="numpy",
            no_cpython_wrapper=True,
            no_cfunc_wrapper=True,
        ),
    )


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It frees the GIL and is cached on disk.

    numba's cache watches only the kernel's own file, so the name under which it is cached
    also carries a digest of every file that it may take helpers from.
    """
    digest = hashlib.sha256()
    for path in sorted(_helper_files(function, set())):
        digest.update(Path(path).read_bytes())
    function.__qualname__ += "_" + digest.hexdigest()[:12]
    compiled = njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # no folder can be written to, so each process compiles anew
        compiled.enable_caching()
    return cast(Function, compiled)


def _helper_files(function: Any, found: set[str]) -> set[str]:
    if (path := inspect.getfile(function)) not in found:
        found.add(path)
        for value in list(function.__globals__.values()):
            if is_jitted(value):
                _helper_files(value.py_func, found)
    return found


@intrinsic
def bits_of(_: Any, number: Any) -> Any:
    """A float's bits, as a signed integer of the same width."""
    integer = types.int32 if number == types.float32 else types.int64
    return integer(number), _reinterpret


@intrinsic
def float_of(_: Any, bits: Any) -> Any:
    real = types.float32 if bits == types.int32 else types.float64
    return real(bits), _reinterpret


def _reinterpret(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))


@intrinsic
def like(_: Any, model: Any, number: Any) -> Any:
    """`number` in the type of `model`. numba would widen it to 64 bits, and halve the lanes."""

    def convert(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.cast(builder, arguments[1], signature.args[1], signature.return_type)

    return model(model, number), convert


@intrinsic
def shifted_left(_: Any, bits: Any, count: Any) -> Any:
    """`bits << count` at the width of `bits`; `like` cannot narrow a shift by a variable."""
    return bits(bits, bits), lambda _, builder, __, arguments: builder.shl(*arguments)


@intrinsic
def shifted_right(_: Any, bits: Any, count: Any) -> Any:
    return bits(bits, bits), lambda _, builder, __, arguments: builder.ashr(*arguments)


@intrinsic
def layout_of(_: Any, bits: Any) -> Any:
    """The width and the fraction bits of the float that `bits` came from, as constants."""
    layout = (32, 23) if bits == types.int32 else (64, 52)

    def constants(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_constant_generic(builder, signature.return_type, layout)

    return types.UniTuple(types.int64, 2)(bits), constants


@intrinsic
def machine_fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c in float64, rounded once."""

    def fuse(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), fuse
