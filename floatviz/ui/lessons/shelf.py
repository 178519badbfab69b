"""The lessons that this server offers."""

import os
from pathlib import Path
from typing import NamedTuple

from floatviz.exact.errors import InputError
from floatviz.teaching.lessons import Lesson, built_in, load_folder


class Shelf(NamedTuple):
    path: dict[str, Lesson]
    own: dict[str, Lesson]
    mistakes: dict[str, str]  # by the name of a lesson whose file cannot be read
    folder_problem: str | None

    @classmethod
    def read(cls) -> "Shelf":
        """A teacher's file with the name of a built-in lesson takes its place on the path."""
        own: dict[str, Lesson] = {}
        mistakes: dict[str, str] = {}
        folder_problem = None
        if folder := os.environ.get("FLOATVIZ_LESSONS"):
            try:
                own, mistakes = load_folder(Path(folder))
            except InputError as error:  # the folder was emptied or moved while the app runs
                folder_problem = str(error)
        path = {name: own.pop(name, lesson) for name, lesson in built_in().items()}
        return cls(path, own, mistakes, folder_problem)

    @property
    def all(self) -> dict[str, Lesson]:
        return self.path | self.own

    def after(self, name: str) -> Lesson | None:
        group = self.path if name in self.path else self.own
        return dict(zip(group, list(group.values())[1:], strict=False)).get(name)
