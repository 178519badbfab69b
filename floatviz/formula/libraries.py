"""The rules of torch, numpy and C: what a literal is, and the format of a mixed operation."""

from collections.abc import Sequence
from fractions import Fraction

from floatviz.exact.formats import BF16, FP32, FP64, Format
from floatviz.exact.modes import Mode
from floatviz.formula.builder import Builder, Kind, Operand, literal, widest
from floatviz.formula.languages import Dialect, Rules
from floatviz.formula.syntax import Node

_KEEPS_WHOLE = ("+", "-", "*", "neg", "abs", "mod", "fmod", "min", "max", "where", "sum")


class _Library(Builder):
    """What the three share: a literal is a double, and so is arithmetic on literals alone."""

    def assigned(self, operand: Operand) -> Operand:
        return operand

    def way_to(self, format: Format) -> Format | None:
        return None if format == FP64 else FP64

    def on_numbers(self, operation: str, operands: Sequence[Operand], node: Node) -> Operand:
        doubles = [self.converted(x, FP64, Mode.NEAREST_EVEN) for x in operands]
        result = self.emit(operation, doubles, FP64, node, Mode.NEAREST_EVEN)
        is_whole = operation in _KEEPS_WHOLE and all(x.kind is not Kind.NUMBER for x in operands)
        return result._replace(kind=Kind.WHOLE if is_whole or result.is_test else Kind.NUMBER)

    def in_format(
        self, operation: str, operands: Sequence[Operand], format: Format, node: Node
    ) -> Operand:
        return self.emit(operation, [self.converted(x, format) for x in operands], format, node)


class _Python(_Library):
    default_float = FP64  # what ints and booleans become beside a Python float

    def operate(self, operation: str, operands: Sequence[Operand], node: Node) -> Operand:
        if any(x.kind is Kind.STORED for x in operands):
            return self.on_tensors(operation, operands, node)
        if not any(x.has_axis or x.kind is Kind.MASK for x in operands):
            return self.on_numbers(operation, operands, node)
        if operation in _KEEPS_WHOLE and all(x.kind is not Kind.NUMBER for x in operands):
            return self.on_numbers(operation, operands, node)._replace(kind=Kind.MASK)
        return self.in_format(operation, operands, self.default_float, node)

    def on_tensors(self, operation: str, operands: Sequence[Operand], node: Node) -> Operand:
        raise NotImplementedError


class Torch(_Python):
    """As torch does on a CPU."""

    default_float = FP32

    def way_to(self, format: Format) -> Format | None:
        return FP32 if format.precision < FP32.precision else super().way_to(format)

    def on_tensors(self, operation: str, operands: Sequence[Operand], node: Node) -> Operand:
        tensors = [x for x in operands if x.kind is Kind.STORED]
        deciding = [x for x in tensors if x.has_axis] or tensors
        format = widest([x.format for x in deciding])
        if operation in ("*", "/"):
            return self._scaled(operation, *operands, format=format, node=node)
        if operation in ("lerp", "addcmul", "addcdiv") and format.precision < FP32.precision:
            converted = [self.converted(x, format) for x in operands]
            return self.emit(operation, converted, format, node, by_way_of=FP32)
        if operation == "^" and format == BF16 and operands[1].is_number:
            if operands[1].typed == (Fraction(3),):  # bf16 alone rounds inside these two powers
                square = self.operate("square", operands[:1], node)
                return self.operate("*", [square, operands[0]], node)
            if operands[1].typed == (Fraction(-2),):
                return self.operate(
                    "reciprocal", [self.operate("square", operands[:1], node)], node
                )
        return self.in_format(operation, operands, format, node)

    def _scaled(self, sign: str, *operands: Operand, format: Format, node: Node) -> Operand:
        """A scalar on the right of * or / stays in fp32, and so does the operation."""
        left, right = operands
        if left.is_number and node.kind == "operator":  # Python hands these to the tensor
            tensor = right if sign == "*" else self.operate("reciprocal", [right], node)
            return self._scaled("*", tensor, left, format=format, node=node)
        is_scalar = right.is_number or not (right.has_axis or format.holds(right.format))
        if not (is_scalar and format.precision < FP32.precision):
            return self.in_format(sign, operands, format, node)
        wide = [self.converted(left, format), self.converted(right, FP32, Mode.NEAREST_EVEN)]
        return self.emit(sign, wide, format, node, by_way_of=FP32)


class NumPy(_Python):
    """As numpy 2 does, with ml_dtypes for bf16. JAX and TensorFlow treat literals alike."""

    def on_tensors(self, operation: str, operands: Sequence[Operand], node: Node) -> Operand:
        format = widest([x.format for x in operands if x.kind is Kind.STORED])
        if format != BF16 or self.language.dialect is not Dialect.NUMPY:
            return self.in_format(operation, operands, format, node)
        match operation:
            case "sum":
                return self.emit("sum", operands, format, node, adds_in_order=True)
            case "mean":
                return self.averaged(self.operate("sum", operands, node), operands[0].length, node)
            case "dot" if node.word != "dot":
                format = FP32
        return self.in_format(operation, operands, format, node)

    def averaged(self, total: Operand, count: int, node: Node) -> Operand:
        """numpy divides by a count that it has not rounded."""
        divisor = self.setting(literal(node, count))
        return self.emit("/", [total, divisor], total.format, node)

    def on_numbers(self, operation: str, operands: Sequence[Operand], node: Node) -> Operand:
        result = super().on_numbers(operation, operands, node)
        is_float64 = node.library in ("np", "numpy") and result.kind is Kind.NUMBER
        return result._replace(kind=Kind.STORED) if is_float64 else result  # np.sqrt(2) widens


class C(_Library):
    """The usual arithmetic conversions: 0.1 is a double, and 1/2 is 0."""

    def operate(self, operation: str, operands: Sequence[Operand], node: Node) -> Operand:
        formats = [x.format for x in operands if x.kind in (Kind.STORED, Kind.NUMBER)]
        operation = "fmod" if operation == "mod" else operation
        if not formats:
            result = self.on_numbers(operation, operands, node)
            if operation != "/":
                return result
            self.notes["In C, one int divided by another drops its remainder: 1/2 is 0."] = None
            return self.on_numbers("trunc", [result], node)._replace(kind=Kind.WHOLE)
        format = widest(formats)
        if node.kind == "call" and format.precision < FP32.precision:
            format = FP32  # the functions of math.h have no narrower form
        return self.in_format(operation, operands, format, node)


BUILDERS: dict[Rules, type[Builder]] = {
    Rules.PLAIN: Builder,
    Rules.TORCH: Torch,
    Rules.NUMPY: NumPy,
    Rules.C: C,
}
