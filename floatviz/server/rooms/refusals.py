"""Why a room says no. The scripts act on the status, and show the message."""

from http import HTTPStatus

from floatviz.exact.errors import InputError


class Refusal(InputError):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


def no_such_room() -> Refusal:
    """Also the answer to a wrong key or ticket, which must not tell that the code is right."""
    return Refusal(
        HTTPStatus.NOT_FOUND,
        "No open room has this code. Check it against the screen: the room may have ended.",
    )


def ended() -> Refusal:
    return Refusal(HTTPStatus.GONE, "This room has ended.")
