"""What the probe faces: the live device, or a simulation."""

from typing import NamedTuple

from floatviz.device import remote
from floatviz.device.records import Device
from floatviz.exact.formats import Format, get_format
from floatviz.exact.modes import Mode
from floatviz.probe.bench import Shape, Trial, checked_shape
from floatviz.probe.report import Report
from floatviz.server.jobs import Job
from floatviz.ui import live, snippets

SIMULATED_ROWS = 16  # a simulation adds alike at every M and N


class Live(NamedTuple):
    device: Device
    format: str
    shape: Shape

    @property
    def source(self) -> str:
        return live.measured_on(self.device)

    def report(self) -> Report:
        shape = checked_shape(self.shape)
        job = Job.of(remote.compute_type.probe_linear, self.device.kind, self.format, shape)
        return live.run(job.shared())

    def snippet(self, trials: tuple[Trial, ...]) -> str:
        dtype = snippets.TORCH_DTYPES.get(self.format, "float32")
        zeros = (
            f'torch.zeros({{}}, {self.shape.k}, dtype=torch.{dtype}, device="{self.device.kind}")'
        )
        setting = (
            'torch.backends.cuda.matmul.fp32_precision = "tf32"\n' if self.format == "tf32" else ""
        )
        call = "torch.nn.functional.linear(x, w)"
        return _snippet(
            trials, zeros.format(self.shape.m), zeros.format(self.shape.n), call, setting
        )


class Simulation(NamedTuple):
    gpu: str | None
    format: str
    accumulator: str
    mode: Mode
    k: int

    @property
    def source(self) -> str:
        return f"simulated {self.gpu or 'loop'}"

    @property
    def dtype(self) -> Format:
        return get_format("fp32" if self.format == "tf32" else self.format)

    def report(self) -> Report:
        from floatviz.probe.simulated import probe_simulation  # loads numba

        job = Job.of(
            probe_simulation,
            self.dtype,
            Shape(SIMULATED_ROWS, self.k, SIMULATED_ROWS),
            storage=self.format,
            gpu=self.gpu,
            accumulator=self.accumulator,
            mode=self.mode,
        )
        return live.run(job.shared(), "Probing the simulation")

    def snippet(self, trials: tuple[Trial, ...]) -> str:
        zeros = f"np.zeros(({SIMULATED_ROWS}, {self.k}))"
        last = f'gpu="{self.gpu}"' if self.gpu else f'mode="{self.mode}"'
        formats = f'"{self.format}", accumulator="{self.accumulator}", output="{self.dtype}"'
        call = f"fv.simulate_linear(x, w, None, {formats}, {last})"
        return _snippet(trials, zeros, zeros, call)


Target = Live | Simulation


def _snippet(trials: tuple[Trial, ...], x: str, w: str, call: str, setting: str = "") -> str:
    lines = [
        f"{setting}def dot(*products):",
        f"    x = {x}",
        f"    w = {w}",
        "    for k, a, b in products:",
        "        x[0, k], w[0, k] = a, b",
        f"    return float({call}[0, 0])\n",
    ]
    for trial in trials:
        products = ", ".join(str(tuple(product)) for product in trial.products)
        lines.append(f"print(dot({products}))  # {trial.result}")
    return snippets.with_imports("\n".join(lines))
