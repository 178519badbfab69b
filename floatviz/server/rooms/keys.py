"""A room's three names: its key, its code and its ticket.

The key is the presenter's secret. The other two are worked out from it, so a server that has never
seen a room can still tell that whoever brings the key is its presenter.
"""

import hashlib
import re
import secrets
import time

MAX_HOURS = 12
CODE_LENGTH = 6
# No 0, O, 1, I or L, which look alike, and no vowels, which spell words.
ALPHABET = "23456789BCDFGHJKMNPQRSTVWXYZ"

_CLOCKS_DIFFER_BY_SECONDS = 600


def new_key() -> str:
    """The time and a secret. With the time inside it, no restart can lengthen a room's life."""
    return f"{int(time.time())}-{secrets.token_hex(16)}"


def is_key(text: str) -> bool:
    found = re.fullmatch(r"([0-9]{1,12})-[0-9a-f]{32}", text)
    return found is not None and int(found[1]) < time.time() + _CLOCKS_DIFFER_BY_SECONDS


def has_expired(key: str) -> bool:
    return time.time() > int(key.partition("-")[0]) + MAX_HOURS * 3600


def code_of(key: str) -> str:
    """What students type. This takes tens of milliseconds on purpose.

    There are under 2^29 codes, so with a quick hash anybody could find a second key for the code
    on the projector, and claim the room when the server restarts.
    """
    digest = hashlib.scrypt(key.encode(), salt=b"floatviz room", n=2**14, r=8, p=1, dklen=16)
    number, code = int.from_bytes(digest), ""
    for _ in range(CODE_LENGTH):
        number, place = divmod(number, len(ALPHABET))
        code += ALPHABET[place]
    return code


def ticket_of(key: str) -> str:
    """What lets a phone listen and vote. The QR code holds it, and the right code is given it."""
    return _derived(key, "ticket")


def voter_of(key: str, device: str) -> str:
    """A device's name in one room, which says nothing of its name in another."""
    return _derived(key, f"device {device}")


def are_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())


def _derived(key: str, purpose: str) -> str:
    return hashlib.blake2b(purpose.encode(), key=key.encode(), digest_size=6).hexdigest()
