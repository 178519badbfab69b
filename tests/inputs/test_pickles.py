"""The owner's .pt file is loaded with `weights_only`. The same file is refused as an upload."""

import subprocess
import sys

import pytest
import torch

from floatviz import InputError, audit
from floatviz.inputs.files import read_file
from floatviz.studies.tensor.checkpoints import open_own_checkpoint

WEIGHT = torch.tensor([[1.5, 70000.0], [-2.0, 0.25]])


class Toucher:
    """Unpickled without care, it makes a file."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "w")


@pytest.mark.parametrize("zipped", [True, False])
def test_a_training_checkpoint_gives_its_tensors_by_their_keys(tmp_path, zipped):
    state = {"w": torch.nn.Parameter(WEIGHT), "t": WEIGHT.bfloat16().T, "ids": torch.arange(3)}
    saved = {"model": state, "epoch": 3, "moments": [{0: WEIGHT.to_sparse()}], "note": "text"}
    saved["itself"] = saved
    torch.save(saved, path := tmp_path / "m.pt", _use_new_zipfile_serialization=zipped)
    found = open_own_checkpoint(path)
    assert list(found) == ["model.ids", "model.t", "model.w", "moments.0.0"]
    assert found["model.t"].stored_as == "bf16"
    assert found["model.t"].read().tolist() == WEIGHT.bfloat16().T.tolist()
    assert found["moments.0.0"].read().tolist() == WEIGHT.tolist()
    report = audit(path, "fp16")
    assert (report.fits, report.left_out) == (False, ("model.ids",))
    with pytest.raises(InputError, match="is a pickle"):
        read_file(path.name, path.read_bytes())


def test_a_single_tensor_is_audited_as_itself(tmp_path):
    torch.save(WEIGHT, tmp_path / "w.PTH")
    assert audit(tmp_path / "w.PTH", "q8_0").finding == audit(WEIGHT, "q8_0").finding


def test_refusals_name_the_cause_and_run_nothing(tmp_path):
    path, mark = tmp_path / "m.pt", tmp_path / "mark"
    for saved, cause in [
        ({"w": WEIGHT, "extra": Toucher(mark)}, "holds more than tensors"),
        (torch.nn.Linear(2, 2), r"holds more than tensors.*model.state_dict\(\)"),
        ({"epoch": 3}, "holds 0 tensors"),
    ]:
        torch.save(saved, path)
        with pytest.raises(InputError, match=cause):
            open_own_checkpoint(path)
    assert not mark.exists()
    for data in (b"", path.read_bytes()[:200]):
        path.write_bytes(data)
        with pytest.raises(InputError, match="damaged"):
            open_own_checkpoint(path)


def test_the_command_checks_the_file_without_importing_torch(tmp_path):
    torch.save(torch.nn.Linear(2, 2), path := tmp_path / "m.pt")
    script = (
        "import atexit, sys; from floatviz.cli import main; "
        "atexit.register(lambda: print('torch' in sys.modules)); main()"
    )
    command = [sys.executable, "-c", script, "--model", str(path)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (ended.returncode, ended.stdout) == (2, "False\n")
    assert "holds more than tensors" in ended.stderr
