"""Text and links, as the path, the steps and the gallery all draw them."""

from markupsafe import Markup

from floatviz.teaching import prose
from floatviz.teaching.experiments import Experiment
from floatviz.ui import address, markup
from floatviz.ui.markup import join, tag


def draw(*parts: object) -> None:
    markup.show(tag("div.lessons", *parts))


def line(text: str) -> Markup:
    spans = prose.spans(" ".join(text.split()))
    return markup.unbroken(
        [tag(span.style, span.text) if span.style else span.text for span in spans]
    )


def paragraphs(text: str, element: str = "p") -> Markup:
    return join([tag(element, line(paragraph)) for paragraph in prose.paragraphs(text)])


def go(element: str, *text: object, href: str, **attributes: object) -> Markup:
    return tag(element, *text, href=href, data_link="", **attributes)


def lessons(**parameters: object) -> str:
    return address.to("lessons", **parameters)


def full_tool(experiment: Experiment) -> str:
    """With the parts that were on show unfolded."""
    folds = [part for part in experiment.parts if part != "lead"]
    return address.to(experiment.page, **({"open": folds or None} | experiment.parameters))
