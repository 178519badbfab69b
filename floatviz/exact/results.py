"""What every answer has: a finding that it prints, and a picture for notebooks."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from markupsafe import Markup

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
