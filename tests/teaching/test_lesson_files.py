import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from floatviz.exact.errors import InputError
from floatviz.teaching import lessons, prose
from floatviz.teaching.experiments import Experiment, read_link
from floatviz.teaching.lessons import Lesson, Step, load, load_folder
from floatviz.teaching.pictures import Picture

SAMPLE = Path(__file__).with_name("version_1") / "sample.toml"
TEXT = SAMPLE.read_text(encoding="utf-8")
SLIDES = Path(__file__).with_name("version_2") / "slides.toml"
SLIDES_TEXT = SLIDES.read_text(encoding="utf-8")


def loaded(folder, contents):
    path = folder / "sample.toml"
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return load(path)


def test_a_version_1_file_still_opens():
    tie = Step(
        "fp16 keeps 11 significant bits.",
        "What is 2048 + 1 in fp16?",
        {"A": "2049", "B": "2048", "C": "2050"},
        "B",
        "A",
        Experiment("rounding", {"x": "2049", "format": "fp16"}, ("lead", "modes")),
        "It is a *tie*, so it goes\nto 2048.\n\nWrite `{fp16: 2049}` to have that computed.",
    )
    counting = Experiment("sum", {"x": "1", "n": "3000"}, ("lead",))
    stall = Step("", "Where will a count of 3000 end?", {}, None, None, counting, "It stalls.")
    assert load_folder(SAMPLE.parent).lessons["sample"] == Lesson(
        "sample",
        "Counting in `fp16`",
        "Where whole numbers run out.",
        "Gaps **double** at each power of two.",
        (tie, stall),
    )


def test_a_version_2_file_still_opens():
    blank = Step("", "", {}, None, None, None, "")
    ticks = Picture(SLIDES.parent, "figures/gaps.svg", "Ticks on a line, ever further apart")
    assert load(SLIDES).steps == (
        blank._replace(
            heading="Where the numbers lie",
            intro="The gaps **double** at each power of two.",
            picture=ticks,
        ),
        blank._replace(question="Have you met a NaN?", choices={"A": "Yes", "B": "No"}),
        blank._replace(
            heading="Counting in fp16",
            experiment=Experiment("sum", {"x": "1", "n": "3000"}, ("lead",)),
            explanation="It stalls.",
        ),
        blank._replace(
            picture=ticks._replace(alt="The same ticks"),
            question="Which gap is widest?",
            choices={"A": "The first", "B": "The last"},
            answer="B",
            explanation="Each is twice the one before.",
        ),
    )


def test_a_version_1_file_needs_only_its_number_changed(tmp_path):
    assert loaded(tmp_path, TEXT.replace("version = 1", "version = 2")) == load(SAMPLE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 2", "version = 1", "step 1: “heading” is not in version 1.*version = 2"),
        ("heading", "title", "step 1: “title” belongs above.*“heading”"),
        ("alt =", "# alt =", "step 1: “picture” needs “alt”"),
        ("picture =", "# picture =", "step 1: “alt” needs “picture”"),
        ("question =", "intro =", "step 2: “choices” needs “question”"),
        ("Have you met a NaN?", " ", "step 2: “question” is missing"),
        ('link = "sum?x=1&n=3000"', 'parts = ["lead"]', "step 3: “parts” needs “link”"),
        ("sum?x=1&n=3000", "", "step 3: “link” is missing"),
        ("[[step]]", "[[step]]\n[[step]]", "step 1: The step is empty"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_in_a_slide_is_named_with_its_place(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"^sample.toml: {message}"):
        loaded(tmp_path, SLIDES_TEXT.replace(old, new))


@pytest.mark.parametrize(
    "contents",
    [
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace('answer = "B"', 'answer = " b"'),
        TEXT.replace("version = 1", 'version = "1"'),
        TEXT.replace('"sum?', '" /Sum/?'),
    ],
    ids=["bom", "crlf", "letter", "version", "link"],
)
def test_a_file_as_people_save_it_is_the_same_lesson(tmp_path, contents):
    assert loaded(tmp_path, contents) == load(SAMPLE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1\n", "", "must begin with: version = 2"),
        ("version = 1", "version = 3\nnews = 1", "version “3”.* reads versions 1 and 2"),
        ('"It stalls."', "“It stalls.”", "not valid TOML.*line 25"),
        ("summary", "sumary", "“sumary” is not a key here. Use version, title"),
        ("summary", "question", "“question” belongs under"),
        ("title =", "# title =", "“title” is missing"),
        ("popular", "takeaway", "step 1: “takeaway” belongs above"),
        ("popular", "poplar", "step 1: “poplar” is not a key"),
        ('answer = "B"', "answer = 2", 'step 1: “answer” is the letter.*"C"'),
        ('answer = "B"', 'answer = "D"', "step 1: “answer” is the letter.*not “D”"),
        ('"It stalls."', '"It stalls."\nanswer = "A"', "step 2: “answer” needs “choices”"),
        ('"2050"', "0x6801", "step 1: “choices” must be a list with each item in quotes"),
        ('"2050"', '"1", ' * 5, "step 1: “choices” has from 2 to 6"),
        ('"It stalls."', "3", "step 2: “explanation” must be text"),
        ('link = "sum', '# link = "sum', "step 2: “link” is missing. To leave.*version = 2"),
        ("It stalls.", " ", "step 2: “explanation” is missing"),
        ("It stalls.", "x" * 3001, "step 2: “explanation” can have up to 3,000"),
        ("It stalls.", "{fp17: 1}", "step 2: explanation: “{fp17: 1}” cannot be computed"),
        ("2048 + 1}", "2048 +}", "step 1: choices: .* cannot be computed"),
        ("sum?", "summ?", "step 2: “summ” is not a page.*compute-type"),
        ("sum?", "lessons?", "step 2: “lessons” is not a page"),
        ("sum?", "http://[sum?", "step 2: .* is not a link"),
        ('"modes"', '"mode"', "step 1: rounding has no part “mode”. It has lead"),
        ("[[step]]\nq", "[[step]]\n" * 40 + "q", "from 1 to 40 steps"),
        ("# Frozen", "#" * 100_000, "up to 100,000 bytes"),
        ("version = 1", "version = " + "[" * 5000, "not valid TOML"),
        ("version = 1", "version = " + "1" * 5000, "not valid TOML"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named_with_its_place(tmp_path, old, new, message):
    assert old in TEXT
    with pytest.raises(InputError, match=f"^sample.toml: .*{message}"):
        loaded(tmp_path, TEXT.replace(old, new))


def test_another_encoding_is_refused_with_its_line(tmp_path):
    with pytest.raises(InputError, match="Line 25 is not UTF-8"):
        loaded(tmp_path, TEXT.replace("stalls", "café").encode("cp1252"))


def test_a_folder_is_read_in_natural_order_without_its_other_files(tmp_path):
    for name in ("week10.toml", "week2.TOML", "Week3.toml"):
        (tmp_path / name).write_text(TEXT)
    for name in ("._week2.toml", "notes.txt"):
        (tmp_path / name).write_bytes(b"\xff")
    assert list(load_folder(tmp_path).lessons) == ["week2", "Week3", "week10"]


def test_a_folder_without_lessons_says_so(tmp_path):
    with pytest.raises(InputError, match=r"end in \.toml; this has 0"):
        load_folder(tmp_path)
    with pytest.raises(InputError, match="“absent” cannot be read"):
        load_folder(tmp_path / "absent")


_VALUES = ["1", "[]", "[[]]", "{}", '""', "true", '["A"]', "1979-05-27", "nan", '"{a:}"']


@pytest.mark.parametrize("text", [TEXT, SLIDES_TEXT], ids=["version 1", "version 2"])
@given(st.integers(0, len(TEXT)), st.integers(0, 30), st.text(max_size=8), st.sampled_from(_VALUES))
def test_a_damaged_file_gives_a_lesson_or_a_message(text, start, length, inserted, value):
    cut = text[:start] + inserted + text[start + length :]
    retyped = text[:start] + re.sub("= .*", f"= {value}", text[start:], count=1)
    for damaged in (cut, retyped):
        try:
            assert lessons._parsed(SAMPLE, damaged.encode()).steps
        except InputError as error:
            assert str(error)


@pytest.mark.parametrize(
    ("link", "page", "parameters"),
    [
        ("/?x=0.1", "bits", {"x": "0.1"}),
        ("./?x=1/3", "bits", {"x": "1/3"}),
        ("http://localhost:8501", "bits", {}),
        ("https://example.org/floatviz/?x=2&embed=true", "bits", {"x": "2"}),
        ("https://example.org/floatviz/sum?n=5", "sum", {"n": "5"}),
        ("localhost:8501/compute-type", "compute-type", {}),
        ("formula?f=1%20%2B+2&g=", "formula", {"f": "1 + 2", "g": ""}),
    ],
)
def test_a_link_is_read_as_a_browser_reads_it(link, page, parameters):
    assert read_link(link) == (page, parameters, ("lead",))


def test_the_markup_is_code_emphasis_and_bold():
    assert prose.spans("a `*b*` *c d* (**e**)") == [
        (None, "a "),
        ("code", "*b*"),
        (None, " "),
        ("em", "c d"),
        (None, " ("),
        ("strong", "e"),
        (None, ")"),
    ]
    assert prose.paragraphs("a\n b\n \n\nc\n") == ["a b", "c"]


@pytest.mark.parametrize(
    "text", ["x*x + y*y", "a * b * c", "2**3 + 2**4", "(a+b)*c + (d)*(e)", "__hmul_rn", "{1, 2}"]
)
def test_arithmetic_is_not_markup(text):
    assert prose.spans(prose.computed(text)) == [(None, text)]


@pytest.mark.parametrize(
    ("shown", "cause"),
    [("6.5", "should be like"), ("binary: 12", "not binary"), ("fp17: 1", "not a format")],
)
def test_a_bad_exhibit_is_named_with_its_step(tmp_path, shown, cause):
    lesson = tmp_path / "one.toml"
    lesson.write_text(TEXT.replace("[[step]]", f'[[step]]\nshow = ["{shown}"]', 1))
    with pytest.raises(InputError, match=f"step 1: show: .*{cause}"):
        load(lesson)
