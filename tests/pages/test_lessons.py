import re
import shutil
import subprocess
import sys
from urllib.parse import parse_qsl, urlsplit

import pytest
from harness import ROOT, Visit

from floatviz.sitemap import PAGES
from floatviz.teaching.experiments import read_link
from floatviz.teaching.gallery import symptoms
from floatviz.teaching.lessons import built_in, load_folder
from floatviz.ui.lessons import rehearsal

SAMPLE = ROOT / "tests/teaching/version_1/sample.toml"
SLIDES = ROOT / "tests/teaching/version_2/slides.toml"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copy(SAMPLE, tmp_path)
    monkeypatch.setenv("FLOATVIZ_LESSONS", str(tmp_path))
    return tmp_path


def edit(folder, old, new):
    text = SAMPLE.read_text(encoding="utf-8").replace(old, new)
    (folder / "sample.toml").write_text(text, encoding="utf-8")


def test_the_overview_leads_with_the_first_lesson_and_lists_everything():
    links = Visit("lessons").links
    assert links[0] == "lessons?lesson=binary"
    assert {f"lessons?lesson={name}" for name in built_in()} <= set(links)
    assert {f"lessons?symptom={name}" for name in symptoms()} <= set(links)


def test_a_prediction_gives_nothing_away():
    visit = Visit("lessons?lesson=sum")
    assert "4116" not in visit.text and not visit.charts and "✓" not in visit.text
    assert "lessons?lesson=sum&step=1&guess=c" in visit.links


def test_a_guess_is_judged_and_the_full_tool_shows_the_same():
    visit = Visit("lessons?lesson=sum&step=4&guess=a")
    assert "Exactly 6000 ✗ wrong · often heard · your guess" in visit.text
    assert "More than 6000 ✓ right" in visit.text
    tool = next(link for link in visit.links if link.startswith("sum?"))
    assert "6128" in visit.findings[0] == Visit(tool).findings[0]


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("lesson=absent", "lesson"),
        ("lesson=sum&step=6", "step"),
        ("lesson=sum&guess=d", "guess"),
        ("symptom=<b>", "symptom"),
        ("step=2", "step"),
        ("lesson=sum&symptom=nan", "symptom"),
    ],
)
def test_a_bad_address_is_named(query, named):
    [problem] = Visit(f"lessons?{query}").problems
    assert f"“{named}”" in problem


def test_a_symptom_shows_only_its_failures():
    text = Visit("lessons?symptom=weights").text
    for name, symptom in symptoms().items():
        assert all((each.title in text) == (name == "weights") for each in symptom.failures)


def test_a_teachers_lesson_is_listed_and_runs(folder):
    assert "lessons?lesson=sample" in Visit("lessons").links
    first = Visit("lessons?lesson=sample&guess=b")
    assert "2048" in first.findings[0] and "toward-zero" in first.text and not first.problems
    assert "rounding?open=modes&x=2049&format=fp16" in first.links
    assert "2048" in Visit("lessons?lesson=sample&step=2&guess=none").findings[0]


def test_a_slide_is_one_screen_and_a_question_needs_no_experiment(folder):
    shutil.copytree(SLIDES.parent, folder, dirs_exist_ok=True)
    at = "lessons?lesson=slides&step="
    slide, poll, shown = Visit(at + "1"), Visit(at + "2&guess=a"), Visit(at + "3")
    assert slide.links[-2:] == ["lessons", at + "2"] and 'alt="Ticks on a line' in slide.markup
    assert at + "1" in Visit(at + "2").links
    assert "Yes your guess" in poll.text and "experiment" not in poll.text
    assert "2048" in shown.findings[0] and "It stalls." in shown.text
    assert {at + "2&guess=none", at + "4", "sum?x=1&n=3000"} <= set(shown.links)
    assert not slide.problems + poll.problems + shown.problems


def test_a_missing_picture_is_named_and_leaves_its_lesson_open(folder):
    shutil.copy(SLIDES, folder)
    visit = Visit("lessons?lesson=slides")
    (problem,) = visit.problems
    assert "“figures/gaps.svg” is not in" in problem and str(folder) not in visit.markup
    assert "Ticks on a line" in visit.text and "The gaps double" in visit.text
    found = list(rehearsal.mistakes([load_folder(folder).lessons["slides"]]))
    assert found == [f"slides.toml: step {number}: {problem}" for number in (1, 4)]


def test_a_teachers_file_replaces_the_lesson_of_its_name(folder):
    (folder / "sample.toml").rename(folder / "formats.toml")
    assert "Next: Counting in fp16" in Visit("lessons?lesson=bits&step=end").text
    assert "From your teacher" not in Visit("lessons").text


def test_a_teachers_text_stays_text(folder):
    text = "<img src=x> ![](y) `<i>` *<u>*"
    keys = "title|summary|takeaway|intro|question|explanation"
    written = re.sub(f'(?m)^({keys}) = ("""\n|")', rf"\g<0>{text} ", SAMPLE.read_text())
    (folder / "sample.toml").write_text(written.replace('"2050"', f'"{text}"'))
    for query in ("", "lesson=sample", "lesson=sample&guess=c", "lesson=sample&step=end"):
        visit = Visit(f"lessons?{query}")
        assert "<img src=x> ![](y) <i> <u>" in visit.text
        assert not re.search("<img|<u>", visit.markup) and not visit.app.markdown


def test_a_wrong_page_parameter_is_shown_in_its_step(folder):
    edit(folder, "x=1&n=3000", "x=1&count=3000&storage=fp17")
    problems = " ".join(Visit("lessons?lesson=sample&step=2&guess=none").problems)
    assert "“count”" in problems and "“storage”" in problems


def test_a_file_broken_while_the_app_runs_leaves_the_path_open(folder):
    edit(folder, "sum?", "summ?")
    visit = Visit("lessons")
    assert visit.problems[0].startswith("sample.toml: step 2") and str(folder) not in visit.text
    assert "lessons?lesson=bits" in visit.links


@pytest.mark.parametrize(
    ("link", "part", "mistake"),
    [
        ("sum?nn=3", "lead", "“nn”, which this page does not use"),
        ("sum?storage=fp17", "lead", "bad “storage”"),
        ("rounding?x=abc", "lead", "“abc”"),
        ("formats?e=99", "design", "bad “e”"),
        ("rounding?x=1&from=2&to=1", "range", "The range must rise"),
        ("rounding?x=0.1", "direct", "shows nothing in its part “direct”"),
        ("compute-type?target=h100", "batch", "shows nothing in its part “batch”"),
        ("tensor?view=casts", "grids", "shows nothing in its part “grids”"),
    ],
)
def test_a_bad_parameter_or_an_empty_part_is_found_in_rehearsal(link, part, mistake):
    lesson = built_in()["bits"]
    steps = lesson.steps[0], lesson.steps[1]._replace(experiment=read_link(link, ["lead", part]))
    (found,) = rehearsal.mistakes([lesson._replace(steps=steps)])
    assert found.startswith("bits.toml: step 2: ") and mistake in found


def test_the_built_in_lessons_and_one_of_version_1_pass_their_rehearsal(folder):
    lessons = [*built_in().values(), *load_folder(folder).lessons.values()]
    assert list(rehearsal.mistakes(lessons)) == []


def test_a_typo_takes_only_its_own_lesson_offline(folder):
    (folder / "good.toml").write_bytes(SAMPLE.read_bytes())
    edit(folder, "popular", "poplar")
    assert "lessons?lesson=good" in Visit("lessons").links
    working = Visit("lessons?lesson=good&guess=a")
    assert working.findings and not working.problems
    (problem,) = Visit("lessons?lesson=sample").problems
    assert problem.startswith("This lesson is offline") and "sample.toml: step 1" in problem


@pytest.mark.parametrize(
    ("right", "wrong", "step"), [("popular", "poplar", 1), ("sum?", "sum?nn=3&", 2)]
)
def test_the_rehearsal_prints_a_mistake_and_lets_the_other_lessons_run(folder, right, wrong, step):
    (folder / "good.toml").write_bytes(SAMPLE.read_bytes())
    edit(folder, right, wrong)
    command = [sys.executable, "-m", rehearsal.__name__, folder]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=180)
    assert ended.returncode == 0
    assert ended.stdout.startswith(f"floatviz: sample.toml: step {step}: ")


def test_the_command_stops_if_no_lesson_can_be_read(folder):
    edit(folder, "popular", "poplar")
    command = [sys.executable, "-m", "floatviz", "--lessons", folder]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=180)
    assert ended.returncode == 2 and ended.stderr.startswith("floatviz: sample.toml: step 1: ")


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if page.in_lessons])
def test_the_manual_lists_the_parts_that_a_file_may_name(name):
    manual = (ROOT / "docs/lessons.md").read_text(encoding="utf-8")
    row = re.search(rf"(?m)^\| `{name}` \|(.*)", manual)[1]
    parts = [part for part in PAGES[name].parts if part != "lead"]
    assert re.findall(r"`(\w+)`", row) == parts


def test_the_manuals_example_is_a_lesson(folder):
    manual = (ROOT / "docs/lessons.md").read_text(encoding="utf-8")
    (folder / "week1.toml").write_text(re.search("```toml\n(.*?)```", manual, re.S)[1], "utf-8")
    visit = Visit("lessons?lesson=week1&step=2&guess=a")
    assert visit.findings and not visit.problems


_GUIDE = (ROOT / "docs/teaching.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("link", re.findall(r"\]\(http://localhost:8501/(.*?)\)", _GUIDE))
def test_the_teachers_plan_opens(link):
    visit = Visit(link)
    assert not visit.problems and visit.text
    if lesson := dict(parse_qsl(urlsplit(link).query)).get("lesson"):
        assert built_in()[lesson].title in visit.text


@pytest.mark.parametrize("minutes", [50, 75])
def test_each_plan_fills_its_class(minutes):
    plan = _GUIDE.split(f"\n## {minutes} minutes")[1].split("\n## ")[0]
    spans = [tuple(map(int, span)) for span in re.findall(r"(?m)^\| (\d+)–(\d+) ", plan)]
    starts, ends = zip(*spans, strict=True)
    assert (*starts, minutes) == (0, *ends)
