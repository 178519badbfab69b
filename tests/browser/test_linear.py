import pytest
from playwright.sync_api import expect


def test_clicking_a_pixel_opens_its_cell(visit):
    page = visit("linear?m=4&n=5")
    picture = page.get_by_alt_text("Errors in fp16")
    box = picture.bounding_box()
    picture.click(position={"x": box["width"] * 0.7, "y": box["height"] * 0.3})
    expect(page.get_by_text("Output [1, 3] came out as")).to_be_in_viewport()
    assert "format=fp16" in page.url


def test_clicking_an_output_lights_its_row_and_column(visit):
    page = visit("linear?m=4&n=5")
    outputs = page.get_by_role("link", name="The outputs")
    box = outputs.bounding_box()
    outputs.click(position={"x": box["width"] * 0.7, "y": box["height"] * 0.3})
    expect(page.get_by_text("Row 1 of x and column 3 of Wᵀ")).to_be_in_viewport()
    row, column, cell = (lit.bounding_box() for lit in page.locator(".matrix i").all())
    assert row["y"] == cell["y"]
    assert column["x"] - page.locator(".matrix").nth(1).bounding_box()["x"] == pytest.approx(
        cell["x"] - box["x"], abs=1
    )
