"""What surrounds every page: navigation and the stylesheet."""

from contextlib import nullcontext
from functools import partial

import streamlit as st

from floatviz.server import turns
from floatviz.server.streamlit_internals import add_stylesheet
from floatviz.sitemap import HOME, PAGES
from floatviz.ui import assets, layout


def run() -> None:
    st.set_page_config(page_icon=assets.text("icon.svg"), layout="wide", initial_sidebar_state=200)
    in_a_course_page = st.context.is_embedded
    if not in_a_course_page:
        st.logo(assets.text("logo.svg"), icon_image=assets.text("icon.svg"))
    groups: dict[str, list[st.Page]] = {}
    for page in PAGES.values():
        groups.setdefault(page.group, []).append(
            st.Page(
                partial(layout.run, page),
                title=page.title,
                icon=f":material/{page.icon}:",
                url_path=page.name,
                default=page.name == HOME,
            )
        )
    current = st.navigation(
        groups, position="hidden" if in_a_course_page else "sidebar", expanded=True
    )
    st.set_page_config(page_title=f"{current.title} · floatviz")
    add_stylesheet(assets.stylesheet())
    with nullcontext() if PAGES[current.url_path or HOME].quick else turns.in_turn():
        current.run()
