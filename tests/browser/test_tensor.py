import time

import numpy as np
import psutil
from playwright.sync_api import expect


def test_a_file_goes_up_its_result_comes_down_and_closing_the_tab_frees_it(visit, server, tmp_path):
    def memory():
        return psutil.Process(server.pid).memory_info().rss

    x = np.ones((1000, 10_000), np.float32)  # large enough to be given back to the system
    x[0, :2] = 70_000, 0.1
    np.save(tmp_path / "x.npy", x)
    page = visit("tensor?data=upload&open=download")
    page.locator("input[type=file]").set_input_files(tmp_path / "x.npy")
    expect(page.locator(".finding").first).to_contain_text("1 value overflows to infinity")
    with page.expect_download() as download:
        page.get_by_role("link", name="Result as .npy").click()
    assert np.load(download.value.path())[0, :3].tolist() == [np.inf, np.float16(0.1), 1]

    before, deadline = memory(), time.monotonic() + 20
    page.close()
    while before - memory() < 1.5 * x.nbytes and time.monotonic() < deadline:
        time.sleep(0.1)
    assert before - memory() > 1.5 * x.nbytes  # the file, and the array read from it


def test_uploads_share_one_budget_counted_before_they_are_unpacked(visit, tmp_path):
    np.savez_compressed(tmp_path / "x.npz", small=[1.5], zeros=np.zeros(24_000_000, np.int32))

    def upload():
        page = visit("tensor?data=upload")
        page.locator("input[type=file]").set_input_files(tmp_path / "x.npz")
        return page

    first, second = upload(), upload()
    for page in (first, second):
        expect(page.locator(".finding").first).to_be_visible()
    expect(upload().get_by_text("no room for it")).to_be_visible()
    first.close()
    expect(upload().locator(".finding").first).to_be_visible()


def test_a_click_on_a_row_opens_its_tensor(visit, tmp_path):
    np.savez(tmp_path / "x.npz", fine=[1.5], large=[70_000.0], small=[1e-9])
    page = visit("tensor?data=upload")
    page.locator("input[type=file]").set_input_files(tmp_path / "x.npz")
    finding = page.locator(".finding").first
    expect(finding).to_contain_text("2 of 3 float tensors are not safe")
    page.locator(".dvn-scroller").click(position={"x": 200, "y": 88})  # in the second row
    expect(finding).to_contain_text("1 value vanishes")
    assert "tensor=small" in page.url
    page.get_by_role("combobox", name="Name").click()
    page.get_by_role("option", name="All 3 tensors").click()
    expect(finding).to_contain_text("2 of 3 float tensors are not safe")
