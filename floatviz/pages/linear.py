"""The Linear page."""

from floatviz.device import remote
from floatviz.server.jobs import Job
from floatviz.studies.layer.errors import LayerErrors
from floatviz.ui import address, controls, failures, layout, live
from floatviz.ui.linear import cell, choices, errors, gpus, picture, snippet

PRESETS: dict[str, dict[str, object]] = {
    "A long sum": {"k": 16384, "data": "positive"},
    "Outliers": {"data": "outliers"},
    "fp16 overflows": {"k": 4096, "data": "positive", "scale": 4070},
    "fp16 underflows": {"scale": "1e-7"},
    "4-bit weights": {"quantize": "mxfp4"},
    **gpus.PRESETS,
}


def main() -> None:
    setting = choices.ask()
    controls.presets({name: address.to("linear", **preset) for name, preset in PRESETS.items()})
    gpus_first = address.current().read("first", controls.one_of(["gpus"]), None)
    if gpus_first:
        layout.section("gpus", gpus.TITLE, gpus.show, setting)
    recipe, device = setting.recipe, setting.device
    job = Job.of(remote.linear.run, recipe, setting.formats, device.kind)
    runs = live.run(job.shared() if recipe.is_random else job, "Running the layer")
    study = LayerErrors(recipe, tuple(runs))
    layout.lead(picture.show, study, device)
    layout.section("maps", "The error in each output", errors.maps, study, device)
    layout.section("causes", "Where the error comes from", errors.causes, study, device)
    layout.section("spread", "How the errors are spread", errors.spread, runs, device)
    layout.section("cell", "One output cell", cell.show, setting, runs)
    if not gpus_first:
        layout.fold("gpus", gpus.TITLE, gpus.show, setting)
    layout.reproduce(snippet.code, setting, runs)
    failures.offer("range", "batch")
