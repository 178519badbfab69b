"""One call of one of torch's kernels: what kind it is, and how to redo it in fp32."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

LOW_DTYPES = (torch.float16, torch.bfloat16)

_PRODUCTS = "mm addmm bmm baddbmm addbmm mv addmv dot convolution".split()
_DRAWS = (
    "bernoulli native_dropout normal uniform exponential rand randn rand_like randn_like".split()
)
_MOVES = """embedding index index_select gather cat stack clone repeat roll flip tril triu relu neg
    max_pool2d_with_indices""".split()
_NOT_ARITHMETIC = """_unsafe_view unsafe_split unsafe_split_with_sizes empty empty_like
    empty_strided new_empty new_empty_strided _local_scalar_dense""".split()
_PROMOTING = "cat stack where masked_fill copy _to_copy".split()
_SLAB = 1 << 18  # values of a weight to widen at once: they then stay in the processor's cache


class Kernel(NamedTuple):
    name: str  # with no trailing underscore
    computes: bool  # it is no view, and leaves no memory unset
    is_exact: bool
    is_product: bool
    is_draw: bool
    is_elementwise: bool
    promotes: bool  # it takes operands of different dtypes
    can_redo: bool
    writes: tuple[tuple[int, str], ...]  # the place and name of each argument that it changes


@cache
def kernel_of(function: Any) -> Kernel:
    name = function.overloadpacket.__name__.rstrip("_")
    is_view = function.is_view or torch.Tag.inplace_view in function.tags
    is_random = torch.Tag.nondeterministic_seeded in function.tags
    is_elementwise = torch.Tag.pointwise in function.tags
    arguments = enumerate(function._schema.arguments)
    return Kernel(
        name,
        computes=not is_view and name not in _NOT_ARITHMETIC,
        is_exact=name in _MOVES,
        is_product=name in _PRODUCTS,
        is_draw=name in _DRAWS,
        is_elementwise=is_elementwise,
        promotes=is_elementwise or name in _PROMOTING,
        can_redo=function.namespace == "aten" and (not is_random or _is_attention(name)),
        writes=tuple((place, argument.name) for place, argument in arguments if argument.is_write),
    )


def _is_attention(name: str) -> bool:
    return name.startswith("_scaled_dot_product")


def is_float(value: Any) -> bool:
    """Whether this is a dense tensor of floats."""
    if not isinstance(value, Tensor) or not value.is_floating_point():
        return False
    return value.layout is torch.strided and not value.is_nested


def first_float(result: Any) -> Tensor | None:
    """A kernel's main result. Any others are for the backward pass."""
    main = result[0] if isinstance(result, tuple | list) and result else result
    return main if is_float(main) and main.numel() else None


class Call(NamedTuple):
    function: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @property
    def kernel(self) -> Kernel:
        return kernel_of(self.function)

    def run(self) -> Any:
        return self.function(*self.args, **self.kwargs)

    def floats(self) -> list[Tensor]:
        return [value for value in _flat((*self.args, *self.kwargs.values())) if is_float(value)]

    def written(self) -> list[Tensor]:
        given = [
            self.args[place] if place < len(self.args) else self.kwargs.get(name)
            for place, name in self.kernel.writes
        ]
        return [value for value in _flat(given) if isinstance(value, Tensor)]

    def low_dtype(self) -> torch.dtype | None:
        """The 16-bit dtype that all its floats are in, if there is one."""
        asked = self.kwargs.get("dtype")
        dtypes = {asked} if asked else {tensor.dtype for tensor in self.floats()}
        return dtypes.pop() if len(dtypes) == 1 and dtypes <= set(LOW_DTYPES) else None

    def mapped(self, change: Callable[[Any], Any]) -> "Call":
        def each(value: Any) -> Any:
            return [change(item) for item in value] if isinstance(value, list) else change(value)

        kwargs = {name: each(value) for name, value in self.kwargs.items()}
        return Call(self.function, tuple(map(each, self.args)), kwargs)

    def snapshot(self) -> "Call":
        return self.mapped(lambda value: value.clone() if isinstance(value, Tensor) else value)

    def in_fp32(self) -> Any:
        """The result with every 16-bit operand widened. Those operands are left unchanged."""
        if self.function in (torch.ops.aten.mm.default, torch.ops.aten.addmm.default):
            return self._product_by_slabs()
        wide = self.mapped(_widened)
        return wide._plain_attention() if _is_attention(self.kernel.name) else wide.run()

    def rounded(self, true: Any, dtype: torch.dtype) -> Any:
        """What the kernel returns if it only rounds the result of `in_fp32`."""
        if written := self.written():
            return written[0].copy_(true)
        if isinstance(true, tuple):
            return tuple(part.to(dtype) if is_float(part) else part for part in true)
        return true.to(dtype)

    def _product_by_slabs(self) -> Tensor:
        """Widening a whole weight could take as much memory as half of the model."""
        *bias, x, w = self.args
        if w.numel() <= _SLAB:
            return self.mapped(_widened).run()
        x = x.float()
        true = x.new_zeros(len(x), w.shape[1])
        alpha = self.kwargs.get("alpha", 1)
        if bias:
            true.add_(bias[0].float(), alpha=self.kwargs.get("beta", 1))
        if w.is_contiguous():
            step = max(1, _SLAB // w.shape[1])
            for rows, columns in zip(w.split(step), x.split(step, 1), strict=True):
                true.addmm_(columns, rows.float(), alpha=alpha)
        else:
            step = max(1, _SLAB // len(w))
            for columns, part in zip(w.split(step, 1), true.split(step, 1), strict=True):
                part.addmm_(x, columns.float(), alpha=alpha)
        return true

    def _plain_attention(self) -> Tensor | None:
        """A GPU's fused kernels may not take fp32, so torch chooses the kernel again."""
        names = (argument.name for argument in self.function._schema.arguments)
        given = dict(zip(names, self.args, strict=False)) | self.kwargs
        if given.get("dropout_p"):
            return None  # a second run would draw again
        query, key, value = self.args[:3]
        return scaled_dot_product_attention(
            query,
            key,
            value,
            given.get("attn_mask", given.get("attn_bias")),
            is_causal=given.get("is_causal", False),
            scale=given.get("scale"),
            enable_gqa=query.shape[-3] != key.shape[-3],
        )


def _widened(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.float() if value.dtype in LOW_DTYPES else value
    return torch.float32 if isinstance(value, torch.dtype) and value in LOW_DTYPES else value


def _flat(values: Any) -> Iterator[Any]:
    for value in values:
        if isinstance(value, list | tuple):
            yield from value
        else:
            yield value
