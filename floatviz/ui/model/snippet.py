"""The code under "Reproduce this". The prompt goes into it as tokens, never as text."""

from pathlib import Path

from floatviz.device.model_records import About, Passage
from floatviz.ui import snippets
from floatviz.ui.model import choices
from floatviz.ui.model.choices import Setting


def code(setting: Setting, about: About, passage: Passage, applies_fix: bool) -> str:
    if isinstance(setting.model, Path):
        name = repr(choices.owners_name())
        loading = (
            f"from transformers import {about.loader}\n\n"
            f"model = {about.loader}.from_pretrained({name}, dtype=torch.float32)\n"
        )
    else:
        loading = (
            "from floatviz.device.text_models.tiny import Tiny\n\n"
            f"model = Tiny(scale={setting.model.scale}).module\n"
        )
    inputs = "".join(
        f'    "{name}": torch.tensor({tokens}),\n' for name, tokens in passage.inputs.items()
    )
    fixing = (
        "fixed = report.fix.apply(model)  # the report gives its error\n" if applies_fix else ""
    )
    return snippets.with_imports(
        f"{loading}# The prompt's tokens, and those that the model wrote after it in fp32.\n"
        f"inputs = {{\n{inputs}}}\n"
        f'report = fv.diagnose(model, inputs, "{setting.precision}")\n'
        f"{fixing}print(report)"
    )
