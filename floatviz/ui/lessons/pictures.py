"""A step's picture on the page, and the route that serves its file.

The address names a lesson and a step, never a path, so nothing else in the folder can be asked for.
"""

from urllib.parse import urlencode

from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from floatviz.exact.errors import InputError
from floatviz.teaching.lessons import Lesson
from floatviz.teaching.pictures import find
from floatviz.ui.lessons.shelf import Shelf
from floatviz.ui.markup import tag

_HEADERS = {
    # An SVG that is opened in a tab of its own would otherwise run its scripts as this site.
    "Content-Security-Policy": (
        "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "max-age=86400",  # a changed file has another edition in its address
    "Content-Encoding": "identity",  # compressing it would stall every visitor
}


def html(lesson: Lesson, number: int) -> Markup | None:
    """The step's picture. If its file is unfit, the reason and the alt text stand in."""
    picture = lesson.steps[number - 1].picture
    if picture is None:
        return None
    try:
        edition = find(picture).edition
    except InputError as error:
        return tag("div", tag("p.problem", str(error), role="alert"), tag("p.note", picture.alt))
    query = urlencode({"lesson": lesson.name, "step": number, "edition": edition})
    return tag("img.picture", src=f"lesson-picture?{query}", alt=picture.alt)


def _serve(request: Request) -> Response:
    lesson = Shelf.read().all.get(request.query_params.get("lesson", ""))
    steps = lesson.steps if lesson else ()
    pictures = {str(number): step.picture for number, step in enumerate(steps, 1)}
    try:
        picture = pictures.get(request.query_params.get("step", ""))
        if picture is None:
            raise InputError("There is no such picture.")
        file = find(picture)
    except InputError as error:
        return PlainTextResponse(str(error), 404)
    return FileResponse(file.path, headers=_HEADERS, media_type=file.media_type)


ROUTE = Route("/{sub_path:path}lesson-picture", _serve)
