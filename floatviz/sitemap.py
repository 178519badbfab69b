"""One record for each page. Navigation, lessons, the address checks and the tests all read it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from floatviz.exact.errors import quoted

ON_EVERY_PAGE = ("open", "present")
# How one screen shows the app. A link that is passed on to others leaves these out.
OF_ONE_SCREEN = ("present", "embed", "embed_options")


_importing = threading.Lock()


@cache
def _imported(module: str) -> ModuleType:
    """One at a time: of two threads that enter a package by different doors, Python may hand one
    a half-made module."""
    with _importing:
        return import_module(module)


@dataclass(frozen=True, kw_only=True)
class Page:
    title: str
    question: str
    group: str
    icon: str
    # All that its address may hold. Shared links rely on these names, so none may go away.
    parameters: list[str]
    # What a lesson may show of it. Teachers' files rely on these in the same way.
    parts: list[str]
    in_lessons: bool = True
    # A quick page reruns without the header. A click cannot interrupt it, so it must not wait.
    quick: bool = False

    @property
    def name(self) -> str:
        """Its address, and how links and lessons refer to it."""
        return self.title.lower().replace(" ", "-")

    @property
    def _module(self) -> ModuleType:
        """Imported on first use, so that Bits does not wait for the other pages' libraries."""
        return _imported(f"floatviz.pages.{self.name.replace('-', '_')}")

    @property
    def body(self) -> Callable[[], None]:
        return self._module.main

    def edit(self, address: object, edit: dict[str, Any]) -> None:
        """Apply an edit that a script has reported, if this page takes any."""
        if apply := getattr(self._module, "edit", None):
            apply(address, edit)

    def takes(self, parameter: str) -> bool:
        return parameter in self.parameters or parameter in ON_EVERY_PAGE

    def refusal_of(self, parameter: str) -> str:
        return (
            f"The address has {quoted(parameter)}, which this page does not use. "
            f"It takes {', '.join(self.parameters)}."
        )


def picker_parameters(prefix: str = "") -> list[str]:
    """The parameters of the controls that choose a tensor."""
    names = "data values tensor transpose rows columns split decimal words hex".split()
    if prefix:
        names.append("file")  # Linear's own upload, or else Tensor's
    return [prefix + name for name in names]


_PAGES = (
    Page(
        title="Lessons",
        question="Predict, then see.",
        group="Learn",
        icon="school",
        parameters="lesson step guess edited symptom".split(),
        parts=[],
        in_lessons=False,
    ),
    Page(
        title="Practice",
        question="Can you do it by hand?",
        group="Learn",
        icon="edit_note",
        parameters="set format kinds q count".split(),
        parts="lead print".split(),
        in_lessons=False,
    ),
    Page(
        title="Bits",
        question="How is your number stored?",
        group="Numbers",
        icon="view_week",
        parameters="x as bits formats mode saturate format way zoom around".split(),
        parts="lead binary working line code".split(),
        quick=True,
    ),
    Page(
        title="Rounding",
        question="Why this neighbour, and not the other?",
        group="Numbers",
        icon="content_cut",
        parameters="x format mode saturate seed via from to around".split(),
        parts="lead direct modes chain range torch code".split(),
        quick=True,
    ),
    Page(
        title="Formats",
        question="What does each format trade away?",
        group="Numbers",
        icon="straighten",
        parameters="formats small e m".split(),
        parts="lead table spacing values design code".split(),
        quick=True,
    ),
    Page(
        title="Formula",
        question="Which step breaks your calculation?",
        group="Arithmetic",
        icon="function",
        parameters=[
            *"f vars format mode saturate seed rules view step".split(),
            *"g formats also var from to points n detail".split(),
        ],
        parts="lead hand cuda code".split(),
    ),
    Page(
        title="Sum",
        question="Why does a long sum drift?",
        group="Arithmetic",
        icon="functions",
        parameters=[
            *"terms x n values repeat times start".split(),
            *"storage accumulator output order block mode seed fused at".split(),
        ],
        parts="lead remedies libraries step code".split(),
    ),
    Page(
        title="Tensor",
        question="What happens to your own tensor?",
        group="Networks",
        icon="deployed_code",
        parameters=[
            *picker_parameters(),
            *"view format formats scale scheme per zero index outlier".split(),
        ],
        parts="lead scales formats value grids bits outlier code".split(),
    ),
    Page(
        title="Linear",
        question="Where does a layer's error come from?",
        group="Networks",
        icon="grid_on",
        parameters=[
            *"m k n bias data scale seed device formats quantize per zero own".split(),
            *picker_parameters("x_"),
            *picker_parameters("w_"),
            *"format row column first storage gpu block".split(),
        ],
        parts="lead maps causes spread cell gpus code".split(),
    ),
    Page(
        title="Model",
        question="What breaks a whole network, and what mends it?",
        group="Networks",
        icon="account_tree",
        parameters="prompt format scale fix op model".split(),
        parts="lead operations diagnosis sizes code".split(),
    ),
    Page(
        title="Training",
        question="Can a network learn in fewer bits?",
        group="Networks",
        icon="trending_down",
        parameters=[
            *"recipes recipe task optimizer rate epsilon depth steps seed".split(),
            *"at weight size live device".split(),
        ],
        parts="lead step gradients update memory code".split(),
    ),
    Page(
        title="Compute type",
        question="What does this device really add in?",
        group="Hardware",
        icon="memory",
        parameters="target format m k n device accumulator mode".split(),
        parts="lead evidence order batch bias autocast flags code".split(),
    ),
    Page(
        title="Speed",
        question="Are fewer bits faster here?",
        group="Hardware",
        icon="speed",
        parameters="ops formats size older cores long op device".split(),
        parts="lead why sizes rates code".split(),
    ),
)

PAGES = {page.name: page for page in _PAGES}
HOME = "bits"
