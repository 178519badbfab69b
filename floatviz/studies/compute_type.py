"""What the experiments on a live device show: batches, the bias, autocast and the flags."""

from collections.abc import Mapping, Sequence

from floatviz.exact.formats import FP32, Format
from floatviz.exact.printing import about, percent
from floatviz.exact.results import Result
from floatviz.exact.words import listed
from floatviz.probe.comparison import Comparison, FlagTrial


class BatchEffect(Result):
    format: str
    by_size: Mapping[int, Comparison]  # each row alone, against the same row in a batch

    @property
    def finding(self) -> str:
        size, worst = max(self.by_size.items(), key=lambda item: item[1].differing)
        if not worst.differing:
            return (
                f"Here a row's {self.format} outputs are the same alone as in a batch of up to "
                f"{max(self.by_size)}."
            )
        return (
            f"In a batch of {size}, {_share(worst)} of a row's {self.format} outputs differ "
            "from those of the same row alone."
        )


class BiasEffect(Result):
    format: str
    comparison: Comparison  # the bias inside `linear`, against one added afterwards

    @property
    def finding(self) -> str:
        if not self.comparison.differing:
            return f"Here x @ w.T + b and linear(x, w, b) give the same {self.format} outputs."
        return (
            f"x @ w.T + b differs from linear(x, w, b) in {_share(self.comparison)} of the "
            f"{self.format} outputs, with {_error_ratio(self.comparison)}."
        )


class AutocastEffect(Result):
    format: str
    steps: Sequence[tuple[str, Format]]  # the input, then each layer and the format of its output

    @property
    def finding(self) -> str:
        wide = list(dict.fromkeys(name for name, found in self.steps[1:] if found == FP32))
        narrow = list(dict.fromkeys(name for name, found in self.steps if found != FP32))
        return (
            f"Under {self.format} autocast, {listed(narrow or ['nothing'])} came out in "
            f"{self.format}, but {listed(wide or ['nothing'])} in fp32."
        )


class FlagEffects(Result):
    trials: Sequence[FlagTrial]

    @property
    def finding(self) -> str:
        if not self.trials:
            return "This device has no precision flags."
        changing = [trial for trial in self.trials if trial.comparison.differing]
        if not changing:
            return "No precision flag changes any output here."
        most = max(changing, key=lambda trial: _error_growth(trial.comparison))
        return (
            f"Allowing {most.title} changes {_share(most.comparison)} of the outputs, "
            f"with {_error_ratio(most.comparison)}."
        )


def _share(comparison: Comparison) -> str:
    return percent(comparison.differing / comparison.total)


def _error_growth(comparison: Comparison) -> float:
    first, second = comparison.errors
    return second / first


def _error_ratio(comparison: Comparison) -> str:
    growth = _error_growth(comparison)
    is_the_same = 0.995 <= growth < 1.05  # which two digits would print as 1
    return "about the same error" if is_the_same else f"{about(growth, 2)} times the error"
