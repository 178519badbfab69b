"""What a presenter needs on a projector: the QR code, the keys, slides and pictures."""

import re
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from harness import ROOT, serve, settle
from PIL import Image
from playwright.sync_api import expect

PROJECTOR = {"width": 1366, "height": 650}
LONG_TEXT = "A line.\n\n" * 18 + "The last line."
MORE_STEPS = f"""
[[step]]
picture = "tall.png"
alt = 'A "tall" <b>photo</b>'

[[step]]
intro = '''{LONG_TEXT}'''

[[step]]
picture = "scripted.svg"
alt = "A drawing with a script in it"
"""
SCRIPTED = """<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">
<script>document.documentElement.id = "ran"</script></svg>"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Under a sub-path, with a teacher's folder, and with a name that other devices can use."""
    folder = tmp_path_factory.mktemp("lessons")
    shutil.copytree(ROOT / "tests/teaching/version_2", folder, dirs_exist_ok=True)
    with (folder / "slides.toml").open("a") as file:
        file.write(MORE_STEPS)
    Image.new("RGB", (1000, 3000), "teal").save(folder / "tall.png")
    (folder / "scripted.svg").write_text(SCRIPTED)
    flags = "--browser.serverAddress=class.example", "--server.baseUrlPath=course"
    with serve(*flags, base="course/", FLOATVIZ_LESSONS=str(folder)) as process:
        yield process


def scrolled(page):
    return page.locator(".stMain").evaluate("main => main.scrollTop")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    settle(page)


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


def test_a_letter_chooses_an_answer_even_before_its_question_has_arrived(visit):
    page = visit("lessons?lesson=bits")
    press(page, "f", "Control+b")
    expect(page.locator("a.choice")).to_have_count(3)
    press(page, "b")
    expect(page.locator(".choice.right")).to_contain_text("your guess")
    press(page, "ArrowRight", "Shift+A")
    expect(page).to_have_url(re.compile("step=2&guess=a$"))


def test_escape_leaves_the_bit_strip_so_that_the_arrows_turn_the_page(visit):
    page = visit("lessons?lesson=bits&guess=a")
    page.get_by_label("fp16 bit 10,").focus()
    press(page, "ArrowRight")
    expect(page.get_by_label("fp16 bit 9,")).to_be_focused()
    page.get_by_label("fp16 hex").fill("")
    press(page, *"4b00", "Escape")
    expect(page.locator(".finding")).to_contain_text("14")
    page.get_by_label("fp16 bit 10,").focus()
    press(page, "Escape", "ArrowRight")
    expect(page).to_have_url(re.compile("step=2$"))


@pytest.mark.parametrize(
    ("link", "down", "up"),
    [
        ("lessons?symptom=all&present=1", "PageDown", "PageUp"),
        ("lessons?symptom=all", "PageDown", "PageUp"),
        ("rounding?present=1", "ArrowRight", "ArrowLeft"),
    ],
)
def test_a_clickers_first_press_scrolls_a_long_page(visit, link, down, up):
    page = visit(link, **PROJECTOR)
    page.keyboard.press(down)
    assert scrolled(page) > 300
    page.keyboard.press(up)
    assert scrolled(page) == 0
    page.keyboard.press("ArrowDown")
    page.wait_for_function("document.querySelector('.stMain').scrollTop > 0")


def test_a_clicker_shows_the_rest_of_a_long_step_before_the_next(visit):
    page = visit("lessons?lesson=slides&step=6&present=1", **PROJECTOR)
    last = page.get_by_text("The last line.")
    expect(last).not_to_be_in_viewport()
    press(page, "PageDown")
    expect(last).to_be_in_viewport()
    press(page, "PageUp")
    assert scrolled(page) == 0 and "step=6" in page.url
    press(page, "PageDown", "PageDown")
    assert scrolled(page) == 0 and "step=7" in page.url


def test_a_clicker_shows_the_rest_of_a_solution_before_the_next_question(visit):
    page = visit("practice?kinds=add&present=1", **PROJECTOR)
    page.get_by_role("button", name="Show the solution").click()
    settle(page)
    press(page, "PageDown")
    assert scrolled(page) > 0 and "q=2" not in page.url


def test_back_returns_to_the_card_after_an_edit_and_a_reload(visit):
    page = visit("lessons?symptom=all&present=1", **PROJECTOR)
    link = page.locator(".failure", has_text="A home-made bf16 cast").locator("a.broken")
    link.scroll_into_view_if_needed()
    place = scrolled(page)
    link.click()
    page.get_by_role("textbox", name="Number").fill("2.7")
    press(page, "Enter")
    page.reload()
    settle(page)
    page.go_back()
    expect(link).to_be_focused()
    assert scrolled(page) == pytest.approx(place, abs=2)

    press(page, "Tab", "Enter")
    expect(page.locator(".finding").first).to_contain_text("3.140625")
    press(page, "PageDown", "PageUp")
    expect(page.locator("h1")).to_have_text("Rounding")
    press(page, "PageUp")
    expect(link).to_be_in_viewport()


@pytest.mark.parametrize("window", [PROJECTOR, {"width": 390, "height": 700}], ids=str)
def test_slides_and_their_pictures_fit_the_screen(visit, window):
    page = visit("lessons?lesson=slides&present=1", **window)
    alts = {1: "Ticks on a line", 4: "The same ticks", 5: 'A "tall" <b>photo</b>'}
    for step, alt in alts.items():
        page.get_by_role("link", name=f"Step {step}").click()
        picture = page.get_by_alt_text(alt)
        expect(picture).to_be_in_viewport(ratio=0.999)
        picture.evaluate("image => image.decode()")
        assert max(picture.bounding_box()[side] for side in ("width", "height")) > 250
        expect(page.locator("a[data-step=next]")).to_be_in_viewport(ratio=0.99)
        assert not Axe().run(page, {"include": [".lessons"]}).response["violations"]


def test_only_a_steps_picture_is_served_and_nothing_in_it_runs(visit, server):
    page = visit("lessons?lesson=slides&step=7")
    picture = page.get_by_alt_text("A drawing with a script in it")
    picture.evaluate("image => image.decode()")
    response = page.goto(picture.evaluate("image => image.src"))
    assert response.headers["content-type"].startswith("image/svg+xml")
    assert response.headers["x-content-type-options"] == "nosniff"
    assert page.evaluate("[document.documentElement.id, origin]") == ["", "null"]
    for query in ("", "lesson=slides&step=2", "lesson=slides&step=-1", "lesson=tall.png&step=1"):
        assert page.goto(f"{server.url}lesson-picture?{query}").status == 404
