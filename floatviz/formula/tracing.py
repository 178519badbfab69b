"""A program's run as steps. vectors.py does the same for a program that has vectors."""

from collections.abc import Sequence

from floatviz.formula.experiments import Experiments, WideExperiments
from floatviz.formula.machine import Machine
from floatviz.formula.program import Program
from floatviz.formula.steps import Source, Step
from floatviz.formula.truth import Reference, error_as_float


def results_of(program: Program) -> list[float]:
    """The elements of the result, with no steps and no true values."""
    if not program.has_vectors:
        return [float(Machine(program).run(program.instructions))]
    from floatviz.formula.arrays import ArrayMachine  # loads numba

    return ArrayMachine(program).run().tolist()


def traced(program: Program, machine: Machine | None) -> tuple[tuple[Step, ...], tuple[float, ...]]:
    """The steps, and the relative error of each element of the result."""
    if program.has_vectors:
        from floatviz.formula.vectors import VectorTrace  # loads numba

        vectors = VectorTrace(program)
        return vectors.steps(), vectors.errors
    if machine is None:
        machine = Machine(program)
        machine.run(program.instructions)
    reference, steps = Reference(program), dict[int, Step]()  # by slot
    for number, instruction in enumerate(program.instructions, start=1):
        slot = instruction.target
        result, true = machine.results[slot], reference.of(slot)
        operands = tuple(steps[operand] for operand in instruction.operands if operand in steps)
        steps[slot] = Step(
            number,
            instruction,
            operands,
            result,
            true,
            program.lineages[slot],
            tuple(Source(operand.result, operand.true) for operand in operands),
            (float(result),),
            result.is_exact,
        )
    return tuple(steps.values()), (error_as_float(result.value, true),)


def experiments_on(program: Program, steps: Sequence[Step]) -> tuple[Experiments, Experiments]:
    """The quickest experiments that will do, and the exact ones."""
    stored, last = {step.instruction.target: step.values for step in steps}, steps[-1]
    exact = Experiments(program, stored, last.element)
    if not program.has_vectors:
        return exact, exact
    wide = WideExperiments(program, stored, last.element)
    return wide if wide.suffice(float(last.result), last.true) else exact, exact
