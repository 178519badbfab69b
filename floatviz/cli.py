"""The `floatviz` command."""

import argparse
import ipaddress
import os
import socket
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from floatviz.exact.errors import InputError, quoted

_PACKAGE = Path(__file__).parent
# A wheel carries app.py, .streamlit/ and deploy/nginx.conf inside the package.
ROOT = _PACKAGE / "site" if (_PACKAGE / "site").is_dir() else _PACKAGE.parent


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="floatviz",
        description="See what low precision does to your own numbers.",
        epilog="Other flags go to Streamlit, such as --server.port 8080.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--classroom",
        nargs="?",
        const="",
        metavar="NAME",
        help="let other devices in, under this host name or else this computer's own addresses",
    )
    parser.add_argument(
        "--replicas",
        type=int,
        metavar="COUNT",
        help="with --classroom, run this many servers behind nginx, for a very large class",
    )
    parser.add_argument(
        "--model",
        metavar="PATH_OR_HUB_NAME",
        help="a file, a folder, or a Hugging Face model's name or address, for Tensor and Model",
    )
    parser.add_argument("--lessons", metavar="FOLDER", type=Path, help="add your own lessons")
    options, streamlit_flags = parser.parse_known_args()
    try:
        os.environ.update(_environment(options.model, options.lessons))
        if options.classroom is not None:
            streamlit_flags = classroom_flags(options.classroom) + streamlit_flags
            os.environ["FLOATVIZ_WARM_UP"] = "1"
            _hide_the_models_folders()
        if options.replicas is not None:
            if options.classroom is None:
                raise InputError("--replicas goes with --classroom.")
            sys.exit(_serve_replicas(options.replicas, streamlit_flags))
    except InputError as error:
        parser.exit(2, f"floatviz: {error}\n")

    from floatviz.server.streamlit_internals import run_command

    run_command(["run", str(ROOT / "app.py"), *streamlit_flags])


def _serve_replicas(count: int, flags: list[str]) -> int:
    """nginx takes the address and the port that one server would have taken."""
    from floatviz.server import replicas

    parser = argparse.ArgumentParser(prog="floatviz", allow_abbrev=False)
    parser.add_argument("--server.address", dest="address")
    parser.add_argument("--server.port", dest="port", type=int, default=8501)
    parser.add_argument("--browser.serverAddress", dest="name")
    public, _ = parser.parse_known_args(flags)
    print(f"floatviz is starting at http://{public.name}:{public.port}", flush=True)
    site = (ROOT / "deploy/nginx.conf").read_text()
    return replicas.serve(count, f"{public.address}:{public.port}", site, flags)


def _environment(model: str | None, lessons: Path | None) -> dict[str, str]:
    settings = {}
    if model:
        from floatviz.inputs.checkpoint import is_pickle, locate, open_checkpoint
        from floatviz.inputs.model_settings import prepare_to_run

        path = locate(model)
        # A fault is reported now, not to the first visitor.
        if is_pickle(path):
            _open_in_worker(path)
        else:
            open_checkpoint(path)
        settings["FLOATVIZ_MODEL"] = str(path)
        settings["FLOATVIZ_MODEL_NAME"] = prepare_to_run(model, path)
    if lessons:
        _rehearse(lessons, settings)
        settings["FLOATVIZ_LESSONS"] = str(lessons.resolve())
    return settings


def _hide_the_models_folders() -> None:
    """A snippet names the model, and a class has no business knowing where the owner keeps it."""
    if os.path.exists(name := os.environ.get("FLOATVIZ_MODEL_NAME", "")):
        os.environ["FLOATVIZ_MODEL_NAME"] = Path(name).resolve().name


def _open_in_worker(path: Path) -> None:
    """A .pt file takes torch, which the server never imports."""
    from floatviz.server.tensor_jobs import describe_checkpoint
    from floatviz.server.worker import Worker

    worker = Worker((), is_spare=False, is_resident=True)
    try:
        worker.call(partial(describe_checkpoint, path))
    finally:
        worker.stop()


def _rehearse(folder: Path, settings: dict[str, str]) -> None:
    """Report a mistake in a lesson now, and not to the class."""
    from floatviz.teaching.lessons import load_folder

    load_folder(folder)
    # In another process, so that the server's Streamlit starts afresh.
    command = [sys.executable, "-m", "floatviz.ui.lessons.rehearsal", str(folder)]
    ended = subprocess.run(command, env=os.environ | settings, stderr=subprocess.PIPE, text=True)
    if ended.returncode:
        raise InputError(ended.stderr.strip())


def classroom_flags(name: str) -> list[str]:
    """Listen everywhere, but answer only to known names, which defeats DNS rebinding."""
    public_name, public_port = _name_and_port(name) if name else (None, None)
    names = [public_name] if public_name else _network_addresses()
    if not names:
        raise InputError("This computer is on no network. Join one, or give --classroom a name.")
    host = socket.gethostname()
    allowed = [*names, host, f"{host}.local", "localhost", "127.0.0.1"]
    return [
        "--server.address=0.0.0.0",
        f"--browser.serverAddress={names[0]}",
        *([f"--browser.serverPort={public_port}"] if public_port else []),
        *(f"--server.allowedHosts={allowed_name}" for allowed_name in allowed),
    ]


def _name_and_port(typed: str) -> tuple[str, int | None]:
    """From what visitors type: `room.test`, `room.test:8080` or `https://room.test/`."""
    with suppress(ValueError):
        address = urlsplit(typed.strip() if "//" in typed else f"//{typed.strip()}")
        if address.hostname and " " not in address.hostname:
            return address.hostname, address.port
    raise InputError(f"{quoted(typed)} is not a host name, such as floats.example.edu.")


def _network_addresses() -> list[str]:
    """This computer's IPv4 addresses, the busiest interface first: that is the room's network."""
    traffic, states = psutil.net_io_counters(pernic=True), psutil.net_if_stats()
    found = [
        (
            traffic[interface].bytes_recv if interface in traffic else 0,
            ipaddress.ip_address(entry.address),
        )
        for interface, entries in psutil.net_if_addrs().items()
        for entry in entries
        if entry.family == socket.AF_INET and interface in states and states[interface].isup
    ]
    return [
        str(ip) for _, ip in sorted(found, reverse=True) if not (ip.is_loopback or ip.is_link_local)
    ]
