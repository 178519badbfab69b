"""Several servers on one computer, behind nginx. One server does its Python on a single core."""

import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from floatviz.exact.errors import InputError
from floatviz.server.lifespan import OPEN_FILES, allow_more_open_files

MAX_REPLICAS = 32


def serve(count: int, listen: str, site: str, flags: Sequence[str]) -> int:
    """Run until nginx ends or this process is told to. `site` is the text of deploy/nginx.conf."""
    if not 1 <= count <= MAX_REPLICAS:
        raise InputError(f"--replicas takes a number from 1 to {MAX_REPLICAS}.")
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not nginx:
        raise InputError("--replicas needs nginx. Install it, as with: apt install nginx-light")
    allow_more_open_files()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    environment = os.environ | {"STREAMLIT_SERVER_COOKIE_SECRET": secrets.token_hex()}
    with ExitStack() as running, suppress(KeyboardInterrupt):

        def start(*command: str | Path) -> subprocess.Popen[bytes]:
            process = running.enter_context(subprocess.Popen(command, env=environment))
            running.callback(process.terminate)
            return process

        folder = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="floatviz-")))
        ports = _free_ports(count)
        quiet = ["--server.headless=true", "--logger.hideWelcomeMessage=true"]
        command = [sys.executable, "-m", "floatviz", *flags, *quiet, "--server.address=127.0.0.1"]
        replicas = {port: start(*command, f"--server.port={port}") for port in ports}
        for port, replica in replicas.items():  # or nginx would shun it for the next ten seconds
            while not _is_listening(port):
                if replica.poll() is not None:
                    raise InputError("A replica did not start. Its message is above.")
                time.sleep(0.1)
        settings = _whole_settings(_on_this_computer(site, listen, ports), folder)
        (folder / "nginx.conf").write_text(settings)
        return start(nginx, "-c", folder / "nginx.conf", "-e", "stderr").wait()
    return 0


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        probes = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def _on_this_computer(site: str, listen: str, ports: Sequence[int]) -> str:
    """The Compose file's site, with these replicas, and at the root instead of a sub-path."""
    servers = "".join(f"    server 127.0.0.1:{port};\n" for port in ports)
    site = re.sub(r"( +server app\d+:\d+;\n)+", servers, site)
    site = re.sub(r"location = / \{.*?\}", "", site, flags=re.DOTALL)
    return site.replace("listen 8080", f"listen {listen}").replace("/floatviz/", "/")


def _whole_settings(site: str, folder: Path) -> str:
    """One process in the foreground, which needs no rights beyond `folder`."""
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f'{kind}_temp_path "{folder}";' for kind in kinds)
    return (
        f'daemon off; master_process off; pid "{folder}/pid";'
        f"events {{ worker_connections {OPEN_FILES}; }}"
        f"http {{ access_log off; {temporary}\n{site} }}"
    )
