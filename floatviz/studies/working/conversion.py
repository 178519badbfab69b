"""The working of one conversion, either way."""

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.results import Result, Table
from floatviz.exact.rounding import Rounded
from floatviz.exact.stored import Stored
from floatviz.studies.working import copies, to_bits, to_decimal
from floatviz.studies.working.lines import Stage, decimal


class Conversion(Result):
    """A conversion worked by hand. `.text` and `.latex` hold all of it, ready to paste."""

    number: Stored
    stages: tuple[Stage, ...]

    @property
    def finding(self) -> str:
        number = self.number
        value = decimal(number.value, to_decimal.ALL_DIGITS)
        if not isinstance(number, Rounded):
            return f"In {number.format}, 0x{number.hex} means {value}."
        stored = f"In {number.format}, {decimal(number.exact)} is stored as 0x{number.hex}"
        return f"{stored}." if number.is_exact else f"{stored}, which means {value}."

    @property
    def text(self) -> str:
        return copies.as_text(self.finding, self.stages)

    @property
    def latex(self) -> str:
        return copies.as_latex(self.finding, self.stages)

    def _figure(self) -> Table:
        rows = [
            (None if place else title, copies.plain(line))
            for title, lines in self.stages
            for place, line in enumerate(lines)
        ]
        return Table(["Step", "Working"], rows)


def working(number: Stored) -> Conversion:
    """How to get a result by hand.

    For what `round_number` returned, that is from decimal to bits. For what `decode` returned,
    it is from bits to decimal. Raises InputError for anything else.
    """
    if isinstance(number, Rounded):
        return Conversion(number, (*to_bits.stages(number), to_bits.to_hex(number)))
    if isinstance(number, Stored):
        return Conversion(number, (to_decimal.from_hex(number), *to_decimal.stages(number)))
    raise InputError(f"working takes a result of round_number or decode, not {quoted(number)}.")
