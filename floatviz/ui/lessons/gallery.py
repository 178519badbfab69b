"""Real failures by symptom, each with a link that breaks and one that works."""

from markupsafe import Markup

from floatviz.teaching.gallery import Failure, Outcome, symptoms
from floatviz.ui.lessons.pieces import draw, full_tool, go, lessons, line
from floatviz.ui.markup import tag


def show(chosen: str) -> None:
    groups = [
        [tag("h2.heading", symptom.title), tag("div.cards", list(map(_card, symptom.failures)))]
        for name, symptom in symptoms().items()
        if chosen in (name, "all")
    ]
    trail = tag(
        "div.trail", go("a", "All lessons", href=lessons()), tag("b", "Failures by symptom")
    )
    draw(trail, menu(chosen), groups)


def menu(chosen: str | None) -> Markup:
    count = sum(len(symptom.failures) for symptom in symptoms().values())
    titles = {name: symptom.title for name, symptom in symptoms().items()}
    links = [
        go("a", title, href=lessons(symptom=name), aria_current="page" if name == chosen else None)
        for name, title in (titles | {"all": f"All {count} failures"}).items()
    ]
    return tag("nav.symptoms", links, aria_label="Symptoms")


def _card(failure: Failure) -> Markup:
    return tag(
        "article.card.failure",
        tag("h3", failure.title),
        tag("p", line(failure.cause.text)),
        _link("a.broken", "See it fail", failure.cause),
        tag("p", line(failure.remedy.text)),
        _link("a.mended", "See it work", failure.remedy),
    )


def _link(element: str, invitation: str, outcome: Outcome) -> Markup:
    result = tag("small", "result: ", tag("b.mono", outcome.gives))
    return go(element, tag("span", invitation), " ", result, href=full_tool(outcome.experiment))
