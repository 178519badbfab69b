"""The order in which people expect names: layer 2 before layer 10."""

import re


def natural_key(name: str) -> str:
    """A sort key that ignores case, and compares runs of digits as numbers."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.lower())
