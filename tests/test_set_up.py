"""What `make` does on a fresh machine, with stand-ins for Python, and what the lists admit."""

import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from harness import ROOT, missing
from packaging.requirements import Requirement
from references import shared_data

# It answers `-c` as that version would, makes a .venv of copies of itself, and logs the rest.
PRETEND_PYTHON = f"""#!/bin/sh
case "$1 $2" in
  -c*) exec {sys.executable} -c "import sys; sys.version_info = VERSION; $2" ;;
  "-m venv") rm -rf .venv; mkdir -p .venv/bin; cp "$0" .venv/bin/python ;;
esac
echo "VERSION $*" >> log
"""


@pytest.fixture
def make(tmp_path):
    if not shutil.which("make"):
        missing("no make on PATH")
    for name in ("Makefile", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)

    def python(version, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(PRETEND_PYTHON.replace("VERSION", str(version)))
        path.chmod(0o755)
        return path

    def run(version, *settings, left_by=None):
        if left_by:
            python(left_by, tmp_path / ".venv/bin/python")
            (tmp_path / ".venv/requirements.txt").touch()
        (tmp_path / "log").write_text("")
        chosen = f"PYTHON={python(version, tmp_path / 'python')}"
        ended = subprocess.run(
            ["make", ".venv/requirements.txt", chosen, *settings],
            cwd=tmp_path,
            env={"PATH": os.environ["PATH"]},
            capture_output=True,
            text=True,
        )
        return ended, (tmp_path / "log").read_text().splitlines()

    return run


@pytest.mark.parametrize("version", [(3, 10), (3, 15)])
def test_the_wrong_python_is_named_and_leaves_nothing(make, version, tmp_path):
    ended, _ = make(version)
    assert ended.returncode and "needs Python 3.11 to 3.14" in ended.stdout
    assert not (tmp_path / ".venv").exists()


def test_a_venv_left_by_the_wrong_python_is_replaced_and_a_right_one_kept(make):
    assert make((3, 14), left_by=(3, 9))[1] == [
        "(3, 14) -m venv --clear .venv",
        "(3, 14) -m pip install -r requirements.txt -e .",
    ]
    assert make((3, 14))[1] == []


def test_one_variable_gives_the_cpu_build_of_torch(make):
    _, (_, first, then) = make((3, 11), "TORCH=cpu")
    assert first.endswith("/whl/cpu torch==2.13.0") and "-r requirements.txt" in then


def test_each_tested_version_is_admitted_and_streamlit_is_held_to_its_minor_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = [*project["dependencies"], *project["optional-dependencies"]["models"]]
    admitted = {each.name: each.specifier for each in map(Requirement, declared)}
    lines = (ROOT / "requirements.txt").read_text().splitlines()[1:]
    tested = {each.name: next(iter(each.specifier)).version for each in map(Requirement, lines)}
    assert admitted.keys() == tested.keys()
    assert all(version in admitted[name] for name, version in tested.items())
    major, minor, _ = tested["streamlit"].split(".")
    assert f"{major}.{int(minor) + 1}.0" not in admitted["streamlit"]


def test_missing_data_skips_a_test_but_fails_it_in_ci(monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    with pytest.raises(pytest.skip.Exception):
        shared_data("no-such-file")
    monkeypatch.setenv("CI", "true")
    with pytest.raises(pytest.fail.Exception):
        shared_data("no-such-file")
