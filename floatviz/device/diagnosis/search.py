"""The search for a few modules to keep in fp32.

Half a fix can be worse than none: mend one overflow, and the next may meet no clamp. So the
search never adds modules one by one. It finds a set that works, and then takes modules out of it.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from floatviz.device.diagnosis import suspects
from floatviz.device.diagnosis.keeping import is_kept
from floatviz.device.diagnosis.records import Plan, Score, family_of
from floatviz.device.diagnosis.tracing import Traced
from floatviz.device.diagnosis.trials import Trace, Trials

MAX_TRIALS = 40
_ALWAYS_FEW = 3
_CLEAR_GAIN = 4

Modules = tuple[str, ...]


class Found(NamedTuple):
    plan: Plan
    needed: Modules  # those of its modules that were enough for these inputs


class Search:
    def __init__(self, trials: Trials, trace: Trace) -> None:
        self.trials, self.trace = trials, trace
        self.steps = trace.tracer.steps
        reference = trials.reference
        self.strict = tuple(sorted(set(reference.strict.values())))
        self.called = list(reference.called)
        self.parents = {name: self._parent(name) for name in self.called if name}
        self.containers = set(self.parents.values())
        self.computing = {place.module for place in reference.expected}
        self.large = suspects.too_large(self.steps, trials.precision.format)
        self.error_limit = math.inf
        self._tried: dict[Modules, tuple[Plan, Score]] = {}

    def best(self) -> Found | None:
        """The smallest plan that was found to make the output fine, however large that is."""
        if self.trace.score.failure and self._works(()):
            return Found(self._tried[()][0], ())  # the model only mixed its dtypes
        if kept := next(filter(self._works, self._guesses()), None):
            # What is taken out must not leave a part of the fault behind, under the tolerance.
            epsilon = float(self.trials.precision.format.epsilon)
            self.error_limit = max(2 * self._tried[kept][1].error, epsilon)
            kept = self._fewer_families(kept)
            needed = self._fewer_members(kept, most_parts=2)
            # A block that comes near the limit stays in the fix, for the sake of other inputs.
            kept = self._tidy([*needed, *set(kept).intersection(self._makers(self.large))])
            return Found(self._tried[kept if self._works(kept) else needed][0], needed)
        kept = self._from_the_top()
        return Found(self._tried[kept][0], kept) if kept else None

    def overflows_do_harm(self) -> bool:
        """Whether most of the error goes when the overflows do."""
        error = self.trace.score.error
        has_overflows = any(step.operation.overflows for step in self.large)
        if not has_overflows or error <= self.trials.precision.format.epsilon:
            return False
        kept = self._tidy([*self._makers(self.large), *self._readers(self.large)])
        if not self.is_small(kept) or not self._works(kept):
            return False
        return self._tried[kept][1].error < error / _CLEAR_GAIN

    def is_small(self, kept: Modules) -> bool:
        """A fix that keeps most of the model in fp32 is none."""
        count = sum(is_kept(name, kept) for name in self.computing)
        return count < len(self.computing) and count <= max(_ALWAYS_FEW, len(self.computing) / 2)

    def _guesses(self) -> Iterator[Modules]:
        format = self.trials.precision.format
        if failure := self.trace.score.failure:
            yield from self._widening([failure.module])
        if overflowed := [step for step in self.large if step.operation.overflows]:
            in_leaves = [step for step in self.large if step.place.module not in self.containers]
            families = set(map(family_of, self._makers([overflowed[0], *in_leaves])))
            makers, readers = self._makers(self.large), self._readers(self.large)
            yield self._tidy([*(name for name in makers if family_of(name) in families), *readers])
            yield from self._widening([*makers, *readers])
        head = self._tidy(self._makers(self.steps[-1:]))
        if self.trace.score.error <= self.trials.error_limit:
            yield head  # only the answers are off, so the logits are too coarse
        for jump in suspects.jumps(self.steps, format, self.trials.error_limit):
            # Once the error is large, the same fault in a later block no longer stands out.
            line = suspects.line_of(jump.operation)
            alike = [step for step in self.steps if suspects.line_of(step.operation) == line]
            yield self._tidy(self._makers(suspects.with_ancestors(self.steps, jump)))
            near = (suspects.with_ancestors(self.steps, step) for step in alike)
            yield from self._widening(self._makers(chain(*near)))
        yield head

    def _widening(self, modules: Sequence[str]) -> Iterator[Modules]:
        """These modules, and then the same part of every block."""
        yield self._tidy(modules)
        families = set(map(family_of, modules))
        yield self._tidy(name for name in self.called if family_of(name) in families)

    def _makers(self, steps: Iterable[Traced]) -> list[str]:
        """The modules to keep so that these steps are done in fp32.

        A step between a module's children is in fp32 as soon as a child hands it fp32.
        """
        modules = []
        for step in steps:
            module = step.place.module
            children = [
                earlier.place.module
                for earlier in suspects.with_ancestors(self.steps, step)
                if earlier.place.module != module and self._is_inside(earlier.place.module, module)
            ]
            modules += children[:1] or [module]
        return modules

    def _readers(self, large: Sequence[Traced]) -> list[str]:
        """The modules that would round these results again, were they not kept too."""
        numbers = {step.operation.number for step in large}
        readers = (step.place.module for step in self.steps if numbers.intersection(step.producers))
        return [name for name in readers if name in self.trials.reference.strict]

    def _from_the_top(self) -> Modules | None:
        """Start with the whole model in fp32, and open it one level at a time."""
        kept = self._tidy(["", *self._children("")])
        if not self._works(kept):
            return None
        while True:
            kept = self._fewer_members(self._fewer_families(kept), most_parts=4)
            if len(kept) > 2 * _ALWAYS_FEW and not self.is_small(kept):
                return kept
            opened = self._tidy(chain(*map(self._opened, kept)))
            if opened == kept or not self._works(opened):
                return kept
            kept = opened

    def _opened(self, name: str) -> list[str]:
        """Its children in its place. To keep "" is already to keep none of them."""
        return (self._children(name) or [name]) if name else [name]

    def _fewer_families(self, kept: Modules) -> Modules:
        families: dict[str, list[str]] = {}
        for name in kept:
            families.setdefault(family_of(name), []).append(name)
        return self._without_spare(list(families.values()), most_parts=4)

    def _fewer_members(self, kept: Modules, most_parts: int) -> Modules:
        return self._without_spare([[name] for name in kept], most_parts)

    def _without_spare(self, groups: list[list[str]], most_parts: int) -> Modules:
        """Drop any half of the groups that is not needed, or else any quarter, and start again."""
        parts = 2
        while len(groups) > 1 and parts <= most_parts:
            count = min(parts, len(groups))
            cuts = [len(groups) * part // count for part in range(count + 1)]
            rests = (groups[:start] + groups[end:] for start, end in pairwise(cuts))
            working = (rest for rest in rests if self._works(self._tidy(chain(*rest))))
            if rest := next(working, None):
                groups, parts = rest, 2
            else:
                parts *= 2
        return self._tidy(chain(*groups))

    def _works(self, kept: Modules) -> bool:
        if kept not in self._tried:
            if len(self._tried) >= MAX_TRIALS:
                return False
            plan = Plan(kept, self.strict)
            score = self.trials.score(plan)
            if score.failure and kept and not self.trials.precision.autocast:
                plan = plan._replace(rounds_back=True)  # something refused their fp32 results
                score = self.trials.score(plan)
            self._tried[kept] = plan, score
        score = self._tried[kept][1]
        # To scrape under the tolerance from just over it is no fix.
        is_better = score.harm <= self.trace.score.harm / 2
        return is_better and self.trials.is_fine(score) and score.error <= self.error_limit

    def _tidy(self, modules: Iterable[str]) -> Modules:
        """In the order of the run, and without those that are inside another."""
        chosen = set(modules)
        outer = tuple(f"{name}." for name in chosen)
        return tuple(name for name in self.called if name in chosen and not name.startswith(outer))

    def _children(self, parent: str) -> list[str]:
        inner = [name for name, its_parent in self.parents.items() if its_parent == parent]
        return [name for name in inner if any(is_kept(other, [name]) for other in self.computing)]

    def _parent(self, name: str) -> str:
        """The nearest module around it that is ever called, which a ModuleList is not."""
        parent = name.rpartition(".")[0]
        return parent if parent in self.trials.reference.called else self._parent(parent)

    @staticmethod
    def _is_inside(name: str, container: str) -> bool:
        return not container or name.startswith(f"{container}.")
