"""Formulas in low precision: one step by step, over a range, or repeated.

`syntax` turns text into a tree, and `program` turns that into a list of instructions, each with
its format. `machine` runs the list with rounding, `truth` runs it without, and `blame` mixes the
two to find the step at fault.
"""

from floatviz.formula.evaluation import evaluate
from floatviz.formula.repeats import repeat
from floatviz.formula.sweeps import sweep

__all__ = ["evaluate", "repeat", "sweep"]
