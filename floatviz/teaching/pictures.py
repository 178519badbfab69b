"""A picture that a lesson shows, which is a file inside the lesson's own folder."""

import io
import os
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from xml.etree import ElementTree

from floatviz.exact.errors import InputError, quoted

MAX_PICTURE_BYTES = 10_000_000
MAX_PIXELS = 50_000_000

_RASTER_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_SVG_ROOT = "{http://www.w3.org/2000/svg}svg"


class Picture(NamedTuple):
    folder: Path
    name: str  # the path from that folder
    alt: str


class PictureFile(NamedTuple):
    path: Path
    media_type: str
    edition: str  # changes whenever the file does


def read_picture(folder: Path, name: str, alt: str) -> Picture:
    """The picture that a step names. Its file may change, so `find` checks that at each use."""
    path = PureWindowsPath(name)  # which takes both kinds of slash
    if path.anchor or ".." in path.parts or ":" in name or not name.isprintable():
        raise InputError(
            f'“picture” is a file inside the lesson\'s folder, as in "figures/plot.png", '
            f"not {quoted(name)}."
        )
    if not alt:
        raise InputError("“picture” needs “alt”: what it shows, for those who cannot see it.")
    return Picture(folder, path.as_posix(), " ".join(alt.split()))


def find(picture: Picture) -> PictureFile:
    """The picture's file. Raises InputError unless it is fit to be sent to a browser."""
    path = Path(os.path.realpath(picture.folder / picture.name))
    try:
        if not path.is_relative_to(picture.folder.resolve()):
            raise InputError("is a link to a file outside the lesson's folder. Copy the file in.")
        if not path.is_file():
            raise InputError("is not in the lesson's folder. Check its spelling and capitals.")
        status = path.stat()
        if status.st_size > MAX_PICTURE_BYTES:
            raise InputError(f"takes {status.st_size:,} bytes. The most is {MAX_PICTURE_BYTES:,}.")
        return PictureFile(path, _media_type(path), f"{status.st_mtime_ns}-{status.st_size}")
    except OSError as error:
        reason = f"cannot be read: {error.strerror}."
    except InputError as error:
        reason = str(error)
    raise InputError(f"The picture {quoted(picture.name)} {reason}")


def _media_type(path: Path) -> str:
    with path.open("rb") as file:
        return _svg_type(file) if path.suffix.lower() == ".svg" else _raster_type(file)


def _svg_type(file: io.BufferedReader) -> str:
    try:
        _, root = next(ElementTree.iterparse(file, events=["start"]))
        if root.tag == _SVG_ROOT:
            return "image/svg+xml"
    except (ElementTree.ParseError, LookupError, ValueError):  # the last two for its encoding
        pass
    raise InputError('does not begin as an SVG does: <svg xmlns="http://www.w3.org/2000/svg">')


def _raster_type(file: io.BufferedReader) -> str:
    """By its contents, since a picture saved from the web often has another format's ending."""
    from PIL import Image  # slow to load

    too_large = InputError(f"has more than {MAX_PIXELS:,} pixels. Scale it down.")
    try:
        image = Image.open(file, formats=_RASTER_FORMATS)
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError):
        raise InputError("is not a PNG, JPEG, GIF, WebP or SVG file.") from None
    if image.width * image.height > MAX_PIXELS:
        raise too_large
    # Many cameras save MPO, which is a JPEG with a second picture after it.
    return "image/jpeg" if image.format == "MPO" else Image.MIME[str(image.format)]
