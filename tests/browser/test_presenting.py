"""What a presenter needs on a projector: the QR code, the keys, slides and pictures."""

import pytest
from harness import serve
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def server():
    with serve("--browser.serverAddress=class.example") as process:
        yield process


@pytest.mark.parametrize("query", ["present=1", "x=0." + "7" * 1100], ids=["large", "long"])
def test_the_qr_code_and_its_buttons_fit_any_window(visit, query):
    page = visit(f"?{query}")
    page.get_by_role("button", name="Share").click()
    code = page.get_by_alt_text("QR code")
    sizes = [(1366, 650), (1920, 500), (1024, 768), (800, 650), (844, 390), (390, 650), (320, 480)]
    for width, height in sizes:
        page.set_viewport_size({"width": width, "height": height})
        expect(code).to_be_in_viewport(ratio=0.999)
        expect(page.get_by_role("button", name="Copy the link")).to_be_in_viewport(ratio=0.99)
        box = code.bounding_box()
        assert box["width"] == pytest.approx(box["height"], abs=1) and box["width"] >= 200
