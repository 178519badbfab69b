"""Links to files, which floatviz.server.downloads makes when a link is followed."""

from markupsafe import Markup

from floatviz.server import downloads
from floatviz.ui import address
from floatviz.ui.markup import tag


def link(
    label: str,
    file_name: str,
    make: downloads.Maker = bytes,
    *,
    writer: downloads.Writer | None = None,
) -> Markup | None:
    """A file that takes long to `make` has a `writer` instead. Inside a lesson there is no link."""
    if address.current().embedded:
        return None
    href = downloads.offer(label, file_name, make, writer)
    return tag("a.download", label, href=href, download=file_name)
