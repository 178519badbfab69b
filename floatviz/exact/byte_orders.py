"""The orders in which a number's bytes can arrive. A is its highest byte, and D its lowest."""

from typing import Literal

from floatviz.exact.errors import InputError, quoted

ByteOrder = Literal["big", "little", "swapped-words", "swapped-bytes"]

BYTE_ORDERS: dict[ByteOrder, str] = {
    "big": "big-endian",  # A B C D
    "little": "little-endian",  # D C B A
    "swapped-words": "swapped words",  # C D A B
    "swapped-bytes": "swapped bytes",  # B A D C
}


def joined(data: bytes, order: ByteOrder) -> int:
    """The code whose bytes arrived in this order."""
    if not isinstance(order, str) or order not in BYTE_ORDERS:
        raise InputError(f"{quoted(order)} is not a byte order. Use {', '.join(BYTE_ORDERS)}.")
    if order in ("big", "little"):
        return int.from_bytes(data, "big" if order == "big" else "little")
    if len(data) % 2:
        raise InputError(f"The order {order} needs whole 16-bit words: an even number of bytes.")
    words = [data[start : start + 2] for start in range(0, len(data), 2)]
    low_word_first = b"".join(reversed(words))
    return int.from_bytes(low_word_first, "big" if order == "swapped-words" else "little")
