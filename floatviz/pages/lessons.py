"""The Lessons page."""

from floatviz.teaching.gallery import symptoms
from floatviz.ui import address, controls
from floatviz.ui.lessons import gallery, overview, walk
from floatviz.ui.lessons.shelf import Shelf


def main() -> None:
    here, shelf = address.current(), Shelf.read()
    in_a_lesson = "lesson" in here.values
    for stray in here.values.keys() & ({"symptom"} if in_a_lesson else {"step", "guess"}):
        here.problems[stray] = (
            f"“{stray}” is not used {'with' if in_a_lesson else 'without'} “lesson”."
        )
    if name := here.read("lesson", controls.one_of(list(shelf.all)), None):
        walk.show(shelf.all[name], shelf.after(name))
    elif symptom := here.read("symptom", controls.one_of(["all", *symptoms()]), None):
        gallery.show(symptom)
    else:
        overview.show(shelf)
