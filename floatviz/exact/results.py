"""What every answer has: a finding that it prints, and a picture for notebooks."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, Protocol

from markupsafe import Markup

from floatviz.exact.formats import Format

if TYPE_CHECKING:
    from jinja2 import Environment


class Table(NamedTuple):
    """Figures that bear a finding out. The rows in `marked` are the ones that it speaks of."""

    head: Sequence[str]
    rows: Sequence[Sequence[object]]
    marked: Sequence[int] = ()


class Result:
    """The base of every answer. A dataclass that inherits it needs `repr=False`."""

    __slots__ = ()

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


class HasError(Protocol):
    """The two names by which every result gives its error. Either is None if it has no value."""

    @property
    def error(self) -> Fraction | None:
        """The result minus the true value."""

    @property
    def relative_error(self) -> Fraction | None:
        """The size of the error as a share of the true value."""


class EqualByBits:
    """For a result that is one stored number: two with the same bits in one format are equal.

    So a NaN equals itself, and -0 does not equal 0. A dataclass that inherits this needs
    `eq=False`. How a result came about is no part of its equality, so it makes a poor cache key.
    """

    __slots__ = ()

    def _format_and_code(self) -> tuple[Format, int]:
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, EqualByBits):
            return NotImplemented
        return self._format_and_code() == other._format_and_code()

    def __hash__(self) -> int:
        return hash(self._format_and_code())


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
