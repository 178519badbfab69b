"""`streamlit run app.py` starts floatviz."""

import streamlit as st
from starlette.middleware import Middleware

from floatviz.server import downloads, uploads
from floatviz.server.compression import CompressedOnce
from floatviz.server.lifespan import lifespan
from floatviz.server.rooms import routes as rooms
from floatviz.ui import assets, shell
from floatviz.ui.lessons import pictures
from floatviz.ui.room import invitation


def main() -> None:
    shell.run()


# An App, not a plain script: with that, a deep link on a fresh server would skip this file.
app = st.App(
    main,
    lifespan=lifespan,
    routes=[
        *rooms.ROUTES,
        invitation.ROUTE,
        assets.ROUTE,
        downloads.ROUTE,
        pictures.ROUTE,
        *uploads.ROUTES,
    ],
    middleware=[Middleware(CompressedOnce)],
)
