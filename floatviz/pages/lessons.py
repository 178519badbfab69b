"""The Lessons page."""

from floatviz.teaching.gallery import symptoms
from floatviz.ui import address, controls
from floatviz.ui.lessons import gallery, overview, walk
from floatviz.ui.lessons.shelf import Shelf


def main() -> None:
    here, shelf = address.current(), Shelf.read()
    if shelf.folder_problem:
        here.problems["lessons"] = shelf.folder_problem
    in_a_lesson = "lesson" in here.values
    for stray in here.values.keys() & ({"symptom"} if in_a_lesson else {"step", "guess", "edited"}):
        here.problems[stray] = (
            f"“{stray}” is not used {'with' if in_a_lesson else 'without'} “lesson”."
        )
    asked = here.values.get("lesson", "")
    if asked not in shelf.all and (mistake := shelf.mistakes.get(asked)):
        here.problems["lesson"] = f"This lesson is offline until its file is mended. {mistake}"
        overview.show(shelf)
    elif name := here.read("lesson", controls.one_of(list(shelf.all)), None):
        walk.show(shelf.all[name], shelf.after(name))
    elif symptom := here.read("symptom", controls.one_of(["all", *symptoms()]), None):
        gallery.show(symptom)
    else:
        here.problems.update({f"file {name}": text for name, text in shelf.mistakes.items()})
        overview.show(shelf)
