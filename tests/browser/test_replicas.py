import shutil
import subprocess

import numpy as np
import psutil
import pytest
from harness import ROOT, free_port, missing, serve, wait_until_healthy
from playwright.sync_api import expect

from floatviz.server.uploads import MAX_BYTES

SETTINGS = {
    "STREAMLIT_SERVER_BASE_URL_PATH": "floatviz",
    "STREAMLIT_SERVER_COOKIE_SECRET": "shared",
}


@pytest.fixture
def site(tmp_path):
    """deploy/nginx.conf as shipped, but for its addresses, in front of two real servers."""
    nginx = shutil.which("nginx") or missing("no nginx on PATH")
    with serve(base="floatviz/", **SETTINGS) as one, serve(base="floatviz/", **SETTINGS) as two:
        port, shipped = free_port(), (ROOT / "deploy/nginx.conf").read_text()
        for name, replica in {"app1": one, "app2": two}.items():
            shipped = shipped.replace(f"{name}:8501", f"127.0.0.1:{replica.port}")
        shipped = shipped.replace("listen 8080", f"listen 127.0.0.1:{port}")
        folders = "".join(
            f"{kind}_temp_path {tmp_path};"
            for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        config = tmp_path / "nginx.conf"
        config.write_text(
            f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} http "
            f"{{ access_log off; {folders} {shipped} }}"
        )
        with subprocess.Popen([nginx, "-c", config, "-e", tmp_path / "errors"]) as proxy:
            try:
                wait_until_healthy(url := f"http://localhost:{port}/floatviz/", proxy)
                yield url, (one, two)
            finally:
                proxy.terminate()


def holds_a_visitor(replica):
    return any(
        link.status == psutil.CONN_ESTABLISHED
        for link in psutil.Process(replica.pid).net_connections()
    )


def test_a_page_comes_back_as_it_was_when_its_replica_stops(site, visit):
    url, replicas = site
    page = visit("rounding?x=1&format=fp16", url=url)
    page.get_by_role("link", name="1", exact=True).first.click()
    page.get_by_label("fp16 bit 9,").click()
    expect(page.get_by_label("fp32 hex")).to_have_value("3FC00000")
    assert page.url.startswith(f"{url}?bits=fp16")

    (serving,) = filter(holds_a_visitor, replicas)
    serving.kill()
    (other,) = (replica for replica in replicas if replica is not serving)
    for _ in range(300):
        page.wait_for_timeout(100)
        if (
            holds_a_visitor(other)
            and page.locator("[data-test-connection-state=CONNECTED]").count()
        ):
            break
    page.wait_for_timeout(1000)
    expect(page.get_by_label("fp32 hex")).to_have_value("3FC00000")
    page.get_by_label("fp16 bit 15,").click()
    expect(page.get_by_label("fp32 hex")).to_have_value("BFC00000")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the bits").click()
    assert "0xBFC00000" in download.value.path().read_text()


def test_a_file_goes_through_nginx_and_survives_a_reload(site, visit, tmp_path):
    np.save(tmp_path / "x.npy", np.full((MAX_BYTES - 128) // 8, 70_000.0))
    page = visit("tensor?data=upload&open=download", url=site[0])
    page.get_by_label("Choose a file").set_input_files(tmp_path / "x.npy")
    expect(page.locator(".finding").first).to_contain_text("overflow to infinity")
    page.reload()
    with page.expect_download() as download:
        page.get_by_role("link", name="The input as read").click()
    assert download.value.path().read_bytes() == (tmp_path / "x.npy").read_bytes()


def test_one_command_runs_replicas_behind_nginx_and_ends_them_all(visit):
    shutil.which("nginx") or missing("no nginx on PATH")
    with serve("--classroom", "room.test", "--replicas", "2", "--server.address=127.0.0.1") as hall:
        members = psutil.Process(hall.pid).children()
        assert len(members) == 3
        page = visit("rounding?x=1/3", url=hall.url)
        expect(page.locator(".finding").first).to_contain_text("0.333984375")
        page.get_by_role("button", name="Share").click()
        expect(page.get_by_text(f"http://room.test:{hall.port}/rounding?x=1/3")).to_be_visible()
        page.close()
    assert not psutil.wait_procs(members, 30)[1]
