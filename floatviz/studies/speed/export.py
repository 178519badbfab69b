"""A run as CSV."""

import csv
import io
from collections.abc import Sequence
from datetime import UTC, datetime

from floatviz.device.records import Device
from floatviz.device.speed_records import COPY
from floatviz.device.speed_series import Series


def as_csv(run: Sequence[Series], device: Device, versions: str) -> str:
    """Every row names its device and versions, so that several machines' files can be joined."""
    rows = [
        {
            "operation": series.operation,
            "size": timing.size,
            "format": timing.format,
            "median_s": f"{timing.median:.4g}",
            "lower_quartile_s": f"{timing.low:.4g}",
            "upper_quartile_s": f"{timing.high:.4g}",
            "samples": timing.samples,
            "gb_per_s": f"{timing.gigabytes_per_second:.4g}",
            "gflop_per_s": f"{timing.gigaflops:.4g}",
            "copy_gb_per_s": f"{found[COPY].gigabytes_per_second:.4g}",
            "relative_error": "" if timing.error is None else f"{timing.error:.3g}",
            "server_busy": int(timing.is_disturbed),
            "device": device.name,
            "threads": series.threads,
            "held_to_avx2": int(series.setup.older),
            "versions": versions,
            "started": datetime.fromtimestamp(series.started, UTC).isoformat(timespec="seconds"),
        }
        for series in run
        for found in series.timings.values()
        for timing in found.values()
        if timing.format != COPY
    ]
    file = io.StringIO()
    writer = csv.DictWriter(file, list(rows[0]) if rows else [])
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()
