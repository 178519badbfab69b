"""What every answer has: a finding that it prints, and a picture for notebooks."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, dataclass_transform

from markupsafe import Markup

from floatviz.exact.formats import Format
from floatviz.exact.values import Value, difference

if TYPE_CHECKING:
    from jinja2 import Environment

T = TypeVar("T")


class Table(NamedTuple):
    """Figures that bear a finding out. The rows in `marked` are the ones that it speaks of."""

    head: Sequence[str]
    rows: Sequence[Sequence[object]]
    marked: Sequence[int] = ()


@dataclass_transform(frozen_default=True)
class Result:
    """The base of every answer. Each class that inherits it becomes a frozen dataclass.

    One that holds arrays, which cannot be compared, says `class Cell(Result, eq=False)`.
    """

    def __init_subclass__(cls, eq: bool = True) -> None:
        super().__init_subclass__()
        has_own_equality = cls.__eq__ is not object.__eq__
        dataclass(frozen=True, repr=False, eq=eq and not has_own_equality)(cls)

    @property
    def finding(self) -> str:
        """The answer in plain sentences."""
        raise NotImplementedError

    def _figure(self) -> Table | Markup | None:
        """What a notebook draws under the finding."""
        return None

    def __repr__(self) -> str:
        return self.finding

    def _repr_html_(self) -> str:
        return render("result.html", finding=self.finding, figure=self._figure())


class HasError:
    """For a result that is one number, and has a true value to be compared with."""

    def _value_and_true(self) -> tuple[Value, Value]:
        raise NotImplementedError

    @property
    def error(self) -> Fraction | None:
        """The result minus the true value, where both are finite and known in full."""
        return difference(*self._value_and_true())

    @property
    def relative_error(self) -> Fraction | None:
        """The size of the error as a share of the true value. An error in 0 has no such share."""
        error, (_, true) = self.error, self._value_and_true()
        if not error:
            return error
        return abs(error / Fraction(true)) if true else None


class EqualByBits:
    """For a result that is one stored number: two with the same bits in one format are equal.

    So a NaN equals itself, and -0 does not equal 0. How a result came about is no part of its
    equality, so it makes a poor cache key.
    """

    def _format_and_code(self) -> tuple[Format, int]:
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, EqualByBits):
            return NotImplemented
        return self._format_and_code() == other._format_and_code()

    def __hash__(self) -> int:
        return hash(self._format_and_code())


class worked_once(cached_property[T]):
    """A `cached_property` that holds up no other visitor.

    Python 3.11's has one lock for all instances, so a short sum would wait for a long one.
    """

    def __init__(self, work: Callable[[Any], T]) -> None:
        super().__init__(work)
        self.lock = nullcontext()


def render(template: str, **values: object) -> Markup:
    """A file of floatviz/templates, filled in. Every value is escaped unless it is Markup."""
    return Markup(_templates().get_template(template).render(values))


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined  # the first page needs none

    return Environment(
        loader=PackageLoader("floatviz"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
