"""Links to files, which floatviz.server.downloads makes when a link is followed."""

from collections.abc import Callable

from markupsafe import Markup

from floatviz.server import downloads
from floatviz.ui import address
from floatviz.ui.markup import tag


def link(
    label: str, file_name: str, make: Callable[[], str | bytes], large: bool = False
) -> Markup | None:
    """Inside a lesson there is none."""
    if address.current().embedded:
        return None
    href = downloads.offer(label, file_name, make, large)
    return tag("a.download", label, href=href, download=file_name)
