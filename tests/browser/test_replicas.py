import shutil

import numpy as np
import psutil
import pytest
from harness import missing, nginx_before, replica, serve
from playwright.sync_api import expect

from floatviz.server.uploads import MAX_BYTES


@pytest.fixture
def site(tmp_path):
    with replica() as one, replica() as two, nginx_before(one, two, tmp_path) as url:
        yield url, (one, two)


def holds_a_visitor(server):
    return any(
        link.status == psutil.CONN_ESTABLISHED
        for link in psutil.Process(server.pid).net_connections()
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
    (other,) = (server for server in replicas if server is not serving)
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
