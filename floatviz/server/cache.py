"""One cache for the whole server, with one budget, shared by all visitors.

Never pass it anything private, such as an upload. What it returns must not be changed.
"""

import pickle
import sys
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

import cachetools
from cachetools.keys import typedkey

MAX_CACHE_BYTES = 96 * 2**20

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Any])


def _size(value: object) -> int:
    """Roughly the bytes held. Arrays are counted without being copied."""
    arrays: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(value, protocol=5, buffer_callback=arrays.append)
    # Small Python objects take several times their pickled size.
    objects = 4 * len(rest) + 2048 + getattr(value, "key_size", 0)
    return objects + sum(memoryview(array).nbytes for array in arrays)


results: cachetools.LRUCache[Any, Any] = cachetools.LRUCache(MAX_CACHE_BYTES, _size)
lock = threading.Condition()


class _Entry(NamedTuple):
    value: Any
    key_size: int  # a pasted list can outweigh its result


def remembered(key: bytes, work: Callable[[], T]) -> T:
    """What `work` returns, under a key that the caller has made."""
    return _by_key(key, work).value


@cachetools.cached(results, lambda key, _: key, condition=lock)
def _by_key(_: bytes, work: Callable[[], Any]) -> _Entry:
    return _Entry(work(), 0)


def cached(function: Function) -> Function:
    """Remember results by their hashable arguments. Visitors who ask at once share one call."""

    def key(*arguments: Any, **named: Any) -> Any:
        name = function.__module__, function.__qualname__
        return typedkey(name, *arguments, **named)

    @cachetools.cached(results, key, condition=lock)
    def entry(*arguments: Any, **named: Any) -> _Entry:
        return _Entry(function(*arguments, **named), sys.getsizeof(repr((arguments, named))))

    @wraps(function)
    def remembering(*arguments: Any, **named: Any) -> Any:
        return entry(*arguments, **named).value

    return cast(Function, remembering)
