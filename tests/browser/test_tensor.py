import re

import numpy as np
from bad_line import BadLine
from harness import serve, settle
from playwright.sync_api import expect

from floatviz.server.uploads import MAX_BYTES


def choose(page, text, name="x.csv"):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    page.locator("input[type=file]").set_input_files(file)


def test_a_file_of_the_stated_size_goes_up_and_its_result_comes_down(visit, tmp_path):
    x = np.ones((MAX_BYTES - 128) // 4, np.float32)
    x[:2] = 70_000, 0.1
    np.save(path := tmp_path / "x.npy", x)
    assert path.stat().st_size == MAX_BYTES
    page = visit("tensor?data=upload&open=download")
    page.get_by_label("Choose a file").set_input_files(path)
    expect(page.locator(".finding").first).to_contain_text("1 value overflows to infinity")
    with page.expect_download() as download:
        page.get_by_role("link", name="Result as .npy").click()
    assert np.load(download.value.path())[:3].tolist() == [np.inf, np.float16(0.1), 1]

    path.write_bytes(path.read_bytes() + b"1")
    page.get_by_label("Replace the file").set_input_files(path)
    expect(page.get_by_role("alert")).to_contain_text("“x.npy” is too large")


def test_a_file_survives_a_reload_and_no_other_tab_finds_it(visit):
    page = visit("tensor?data=upload")
    choose(page, "0.5,70000")
    expect(page.locator(".finding").first).to_contain_text("1 value overflows")
    page.reload()
    expect(page.locator(".finding").first).to_contain_text("1 value overflows")
    page.get_by_role("link", name="the weights").click()
    expect(page.get_by_text("Every row is used")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Every row is used")).to_be_visible()
    assert page.evaluate("floatvizSecret") not in page.url + page.content()

    other = page.context.new_page()
    other.goto(page.url)
    settle(other)
    expect(other.get_by_role("alert")).to_contain_text("Choose a file")


def test_a_dropped_file_is_sent_again_after_the_line_fails(visit):
    page = visit("tensor?data=upload")
    page.route("**/upload", lambda route: route.abort(), times=1)
    dropped = page.evaluate_handle(
        """() => {
            const transfer = new DataTransfer();
            transfer.items.add(new File(["0.5,70000"], "<b>é.csv"));
            return transfer;
        }"""
    )
    page.locator(".upload-box").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.locator(".finding").first).to_contain_text("1 value overflows")
    expect(page.locator(".upload-box .note")).to_have_text("<b>é.csv")

    page.route("**/upload", lambda route: route.fulfill(status=429, body="<h1>No</h1>"))
    choose(page, "1")
    expect(page.get_by_role("alert")).to_contain_text("did not let the file through")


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


def test_a_file_outlasts_a_cut_line_and_one_chosen_meanwhile_arrives(visit, server):
    with BadLine(server.port) as line:
        page = visit("linear?own=weights&w_data=upload&w_columns=7&formats=fp32", url=line.url)
        choose(page, "0.5,1.5\n2,3.5", "first.csv")
        expect(page.get_by_text("first.csv: 2 × 2")).to_be_visible()
        expect(page).to_have_url(re.compile("^(?!.*w_columns).*w_file=own"))
        line.cut()
        line.mend()
        page.get_by_text("Transpose").click()
        expect(page).to_have_url(re.compile("w_transpose=1"))
        expect(page.get_by_text("first.csv: 2 × 2")).to_be_visible()

        line.cut()
        choose(page, "0.5,1.5,7", "second.csv")
        expect(page.get_by_text("The connection dropped")).to_be_visible()
        line.mend()
        expect(page.get_by_text("second.csv: 3,")).to_be_visible()

        with serve() as restarted:
            line.cut()
            line.mend(restarted.port)
            expect(page.get_by_text("A link cannot carry one")).to_be_visible()
            choose(page, "0.5", "third.csv")
            expect(page.get_by_text("third.csv: 1,")).to_be_visible()
