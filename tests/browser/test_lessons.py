import re

from harness import settle
from lesson_claims import CLAIMS, states, unmet
from playwright.sync_api import expect

from floatviz.teaching.gallery import symptoms
from floatviz.teaching.lessons import built_in

PROBLEMS = ".problem:not(:empty), .stException"
PROJECTOR = {"width": 1366, "height": 650}  # what a browser's bars leave of 1366x768


def formats_in(text):
    return set(re.findall(r"\b(?:fp64|fp32|tf32|fp16|bf16|int\d|e\dm\d\w*)\b", text))


def test_a_clicker_walks_every_lesson_on_a_projector(visit):
    page = visit("lessons?present=1", **PROJECTOR)
    reveal = page.locator(".st-key-lesson-reveal")
    experiment = reveal.locator("> :nth-child(2)")

    def click_to(query):
        page.keyboard.press("PageDown")
        expect(page).to_have_url(re.compile(re.escape(f"lessons?{query}") + ".*present=1"))

    def fits(locator):
        box = locator.bounding_box()
        return box["y"] + box["height"] <= page.viewport_size["height"]

    for name, lesson in built_in().items():
        for number, claims in enumerate(CLAIMS[name], 1):
            click_to(f"lesson={name}")
            expect(page.locator(f'a.choice[href*="{name}&step={number}&"]').first).to_be_visible()
            expect(reveal).to_have_count(0)
            assert fits(page.locator(".predict"))

            click_to(f"lesson={name}&step={number}&guess=none")
            expect(reveal).to_be_visible()
            settle(page)
            assert not unmet(claims, experiment.inner_text()), (name, number)
            step = lesson.steps[number - 1]
            if asked := formats_in(" ".join([step.intro, step.question, *step.choices.values()])):
                # The finding leads with a format that the question is about, if with any.
                finding = " ".join(experiment.locator(".finding").all_inner_texts())
                named = sorted(formats_in(finding), key=finding.index)
                assert set(named[:1]) <= asked, (name, number, finding)
            assert not page.locator(PROBLEMS).all_inner_texts()
            assert page.locator(".choice.right").count() == (claims.shown is not None)
            assert fits(reveal), (name, number)
        click_to(f"lesson={name}&step=end")
        expect(page.locator(".takeaway")).to_be_visible()
        expect(page.locator(".trail")).to_contain_text(lesson.title)
        settle(page)
    page.keyboard.press("PageUp")
    expect(reveal).to_be_visible()


def test_a_learner_guesses_flips_a_bit_and_opens_the_tool(visit):
    page = visit("lessons", width=390, height=800)
    page.get_by_role("link", name="What the bits mean").click()
    page.get_by_role("link", name="7.5").click()
    expect(page.locator(".choice.wrong")).to_contain_text("your guess")
    page.get_by_role("button", name="fp16 bit 10,").click()
    expect(page.locator(".finding")).to_contain_text("26")
    expect(page).to_have_url(re.compile(r"lessons\?lesson=bits&step=1&guess=a&edited=.*4E80$"))
    assert page.evaluate("document.querySelector('.stMain').scrollWidth") <= 390
    page.get_by_role("link", name="Open this in Bits").click()
    expect(page.locator("h1")).to_have_text("Bits")
    expect(page.locator(".finding")).to_contain_text("26")


def test_every_gallery_link_shows_what_it_promises_and_back_returns_to_its_card(visit):
    page = visit("lessons?symptom=all&present=1", **PROJECTOR)
    links = page.locator(".failure a")
    failures = [each for symptom in symptoms().values() for each in symptom.failures]
    outcomes = [outcome for each in failures for outcome in (each.cause, each.remedy)]
    expect(links).to_have_count(len(outcomes))
    for place, outcome in enumerate(outcomes):
        expect(links.nth(place)).to_contain_text(outcome.gives)
        links.nth(place).click()
        finding = page.locator(".finding").first.inner_text()
        assert states(finding, outcome.gives), (outcome, finding)
        expect(page.locator(".finding").first).to_be_in_viewport(ratio=1)
        if "view=repeat" in page.url or outcome.experiment.page == "sum":
            expect(page.locator(".stPlotlyChart").first).to_be_in_viewport(ratio=0.95)
        assert not page.locator(PROBLEMS).all_inner_texts()
        page.go_back()
        expect(page.locator(".finding")).to_have_count(0)
        expect(links.nth(place)).to_be_focused()
        expect(links.nth(place)).to_be_in_viewport()


def test_a_long_result_takes_its_own_line_of_a_gallery_link(visit):
    page = visit("lessons?symptom=training&present=1", **PROJECTOR)
    expect(page.locator(".failure a").first).to_contain_text("result: 3.2 times fp32's loss")
    heights = [part.bounding_box()["height"] for part in page.locator(".failure a > *").all()]
    assert max(heights) < 1.5 * min(heights)
