"""The way from a page to the gallery of failures."""

from floatviz.teaching.gallery import symptoms
from floatviz.ui import address, layout, markup


def offer(*names: str) -> None:
    """Links to the symptoms that this page bears on, and to all the others."""
    if not address.current().embedded:
        links = [
            [markup.link(symptoms()[name].title, "lessons", symptom=name), " · "] for name in names
        ]
        everything = markup.link("All failures", "lessons", symptom="all")
        layout.note("Failures by symptom, each with its remedy: ", links, everything)
