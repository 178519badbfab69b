"""One way to read a text."""

from contextlib import suppress
from typing import NamedTuple

from floatviz.exact.errors import InputError
from floatviz.exact.formats import Format, get_format
from floatviz.exact.printing import brief
from floatviz.exact.stored import Stored
from floatviz.exact.values import Value

NUMBER = "number"  # the key of the meaning that `read_number` gives


class Meaning(NamedTuple):
    key: str  # as an address holds it
    label: str
    number: Value | Stored
    remark: str = ""

    @property
    def shown(self) -> str:
        if isinstance(self.number, Stored):
            return brief(self.number.value, 9)
        return brief(self.number, 20)


def format_in(key: str) -> list[Format]:
    """The format that a meaning's key names, if it names one."""
    with suppress(InputError):
        return [get_format(key.partition(":")[0])]
    return []
