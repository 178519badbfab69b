"""The server's latest series of each kind, so that a class starts one run between them."""

import threading
import time

import cachetools

from floatviz.device.speed_records import Setup
from floatviz.device.speed_series import Series

FRESH_SECONDS = 3600
_JUST_NOW_SECONDS = 30  # asking again joins a run that began this recently

# Setups and operations are few, so this never fills.
_recent: cachetools.TTLCache[tuple[Setup, str], Series] = cachetools.TTLCache(256, FRESH_SECONDS)
_lock = threading.Lock()


def recent(setup: Setup, operation: str, newer_than: Series | None = None) -> Series:
    """The series as it began. The queue knows it by its name, and has the rest."""
    with _lock:
        series = _recent.get((setup, operation))
        if series and newer_than:
            is_old = time.time() - series.started > _JUST_NOW_SECONDS
            if is_old or series.name == newer_than.name:
                series = None
        if series is None:
            series = _recent[setup, operation] = Series.begin(setup, operation)
        return series
