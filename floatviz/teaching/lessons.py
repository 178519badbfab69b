"""Lessons, read from TOML files. The format is in docs/lessons.md."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from floatviz.exact.errors import InputError, quoted
from floatviz.inputs.ordering import natural_key
from floatviz.teaching import prose
from floatviz.teaching.exhibits import Exhibit, read_exhibits
from floatviz.teaching.experiments import Experiment, read_link
from floatviz.teaching.pictures import Picture, read_picture

VERSION = 2
LETTERS = "ABCDEF"
MAX_LESSONS = 200
MAX_FILE_BYTES = 100_000
MAX_STEPS = 40
MAX_TEXT = 3_000

_PATH = ("binary", "bits", "formats", "sum", "training", "quantization", "cuda", "linear", "speed")
_LESSON_KEYS = ("version", "title", "summary", "takeaway", "step")
_STEP_KEYS = tuple(
    "heading intro show picture alt question choices answer popular link parts explanation".split()
)
_NEW_IN_VERSION_2 = ("heading", "picture", "alt")
_REQUIRED_IN_VERSION_1 = ("question", "link", "explanation")
# Each of these keys means nothing without the other.
_NEEDS = {
    "choices": "question",
    "answer": "choices",
    "popular": "choices",
    "parts": "link",
    "alt": "picture",
}

Table = dict[str, Any]


class Step(NamedTuple):
    """With a question it is two screens: the prediction, then the reveal. A slide is one."""

    intro: str
    question: str  # empty on a slide
    choices: dict[str, str]  # by letter
    answer: str | None  # None where the outcome is the device's to give
    popular: str | None
    experiment: Experiment | None
    explanation: str
    exhibits: tuple[Exhibit, ...] = ()
    heading: str = ""
    picture: Picture | None = None


class Lesson(NamedTuple):
    name: str
    title: str
    summary: str
    takeaway: str
    steps: tuple[Step, ...]


class Folder(NamedTuple):
    lessons: dict[str, Lesson]
    mistakes: dict[str, str]  # by the name of each lesson whose file cannot be read


@cache
def built_in() -> dict[str, Lesson]:
    return {name: load(Path(__file__).with_name("path") / f"{name}.toml") for name in _PATH}


def load_folder(folder: Path) -> Folder:
    """Every lesson in a folder, in the order of their names: week2 comes before week10."""
    with _at(quoted(folder.resolve().name)):
        paths = [path for path in folder.iterdir() if _is_lesson(path)]
        if not 1 <= len(paths) <= MAX_LESSONS:
            raise InputError(
                f"A folder of lessons has from 1 to {MAX_LESSONS} files whose names end in .toml; "
                f"this has {len(paths)}."
            )
    paths.sort(key=lambda path: natural_key(path.stem))
    lessons, mistakes = {}, {}
    for path in paths:
        try:
            lessons[path.stem] = load(path)
        except InputError as error:
            mistakes[path.stem] = str(error)
    return Folder(lessons, mistakes)


def _is_lesson(path: Path) -> bool:
    return path.suffix.lower() == ".toml" and not path.name.startswith(".")


def load(path: Path) -> Lesson:
    """Read afresh each time, so that a teacher sees an edit by reloading the page."""
    with _at(path.name), path.open("rb") as file:
        return _parsed(path, file.read(MAX_FILE_BYTES + 1))


@contextmanager
def _at(place: str) -> Iterator[None]:
    """Name the place of any mistake inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    except OSError as error:
        raise InputError(f"{place} cannot be read: {error.strerror}.") from None


@lru_cache(2 * MAX_LESSONS)
def _parsed(path: Path, contents: bytes) -> Lesson:
    table = _toml(contents)
    if "version" not in table:
        raise InputError(f"The file must begin with: version = {VERSION}")
    version = str(table["version"])
    if version not in ("1", "2"):
        raise InputError(
            f"The file is of version {quoted(version)}, and this floatviz reads versions 1 and 2."
        )
    _check_keys(table, _LESSON_KEYS)
    tables = table.get("step")
    if not _is_list(tables, dict) or len(table["step"]) > MAX_STEPS:
        raise InputError(f"A lesson has from 1 to {MAX_STEPS} steps, each under a line [[step]].")
    steps = []
    for number, step in enumerate(table["step"], 1):
        with _at(f"step {number}"):
            _check_keys(step, _STEP_KEYS)
            if version == "1":
                _check_version_1(step)
            steps.append(_step(step, path.parent))
    summary, takeaway = _prose(table, "summary"), _prose(table, "takeaway")
    return Lesson(path.stem, _prose(table, "title", needed=True), summary, takeaway, tuple(steps))


def _toml(contents: bytes) -> Table:
    if len(contents) > MAX_FILE_BYTES:
        raise InputError(f"A lesson can take up to {MAX_FILE_BYTES:,} bytes.")
    try:
        return tomllib.loads(contents.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = contents.count(b"\n", 0, error.start) + 1
        raise InputError(f"Line {line} is not UTF-8. Save the file as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not valid TOML. {error}.") from None


def _check_version_1(step: Table) -> None:
    """Version 1 has no slides, so there a step without a question or a link is a mistake."""
    advice = "begin the file with: version = 2"
    for key in _NEW_IN_VERSION_2:
        if key in step:
            raise InputError(f"“{key}” is not in version 1. To use it, {advice}")
    for key in _REQUIRED_IN_VERSION_1:
        if not _text(step, key):
            raise InputError(f"“{key}” is missing. To leave it out, {advice}")


def _step(table: Table, folder: Path) -> Step:
    listed = _texts(table, "choices", [])
    if len(listed) == 1 or len(listed) > len(LETTERS):
        raise InputError(f"“choices” has from 2 to {len(LETTERS)} items; here, {len(listed)}.")
    with _at("choices"):
        choices = dict(zip(LETTERS, map(prose.computed, listed), strict=False))
    with _at("show"):
        exhibits = read_exhibits(_texts(table, "show", []))
    for key, needed in _NEEDS.items():
        if key in table and needed not in table:
            raise InputError(f"“{key}” needs “{needed}”.")
    experiment, picture = None, None
    if "link" in table:
        experiment = read_link(_text(table, "link", needed=True), _texts(table, "parts", ["lead"]))
    if "picture" in table:
        picture = read_picture(folder, _text(table, "picture", needed=True), _text(table, "alt"))
    step = Step(
        intro=_prose(table, "intro"),
        question=_prose(table, "question", needed="question" in table),
        choices=choices,
        answer=_letter(table, "answer", choices),
        popular=_letter(table, "popular", choices),
        experiment=experiment,
        explanation=_prose(table, "explanation"),
        exhibits=exhibits,
        heading=_prose(table, "heading"),
        picture=picture,
    )
    if not any(step):
        raise InputError("The step is empty. Give it a heading, a text, a question or a link.")
    return step


def _check_keys(table: Table, known: tuple[str, ...]) -> None:
    for key in table:
        if key in _LESSON_KEYS and key not in known:
            of_a_step = " A step has “heading”." if key == "title" else ""
            raise InputError(f"{quoted(key)} belongs above the first [[step]].{of_a_step}")
        if key in _STEP_KEYS and key not in known:
            raise InputError(f"{quoted(key)} belongs under a line [[step]].")
        if key not in known:
            raise InputError(f"{quoted(key)} is not a key here. Use {', '.join(known)}.")


def _is_list(value: object, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, kind) for v in value)


def _text(table: Table, key: str, needed: bool = False) -> str:
    text = table.get(key, "")
    if not isinstance(text, str):
        raise InputError(f"“{key}” must be text in quotes.")
    if len(text) > MAX_TEXT:
        raise InputError(f"“{key}” can have up to {MAX_TEXT:,} characters.")
    if needed and not text.strip():
        raise InputError(f"“{key}” is missing.")
    return text.strip()


def _prose(table: Table, key: str, needed: bool = False) -> str:
    text = _text(table, key, needed)
    with _at(key):
        return prose.computed(text)


def _texts(table: Table, key: str, default: list[str]) -> list[str]:
    """Numbers need quotes too, or TOML would show a class 0x3C00 as 15360."""
    if key not in table:
        return default
    if not _is_list(table[key], str):
        raise InputError(f'“{key}” must be a list with each item in quotes, as in ["1", "2"].')
    return [_text({key: item}, key, needed=True) for item in table[key]]


def _letter(table: Table, key: str, choices: dict[str, str]) -> str | None:
    if key not in table:
        return None
    letter = str(table[key]).strip().upper()
    if letter not in choices:
        letters = ", ".join(f'"{letter}"' for letter in choices)
        raise InputError(
            f"“{key}” is the letter of a choice ({letters}), not {quoted(table[key])}."
        )
    return letter
