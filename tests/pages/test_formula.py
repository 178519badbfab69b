import json
import re

import pytest
from harness import Visit
from hypothesis import given
from hypothesis import strategies as st
from references import shared_checks, shared_data
from streamlit.testing.v1 import AppTest

import floatviz as fv
from floatviz.studies.formula.asked import read_variables
from floatviz.ui import address
from floatviz.ui.formula.presets import PRESETS


def visit(**parameters):
    return Visit(address.to("formula", **parameters))


def variables_box(page):
    boxes = [*page.app.text_input, *page.app.text_area]
    return next(box for box in boxes if box.key == "formula-vars")


def follow(page, words):
    href = re.search(f'<a href="([^"]*)"[^>]*>{words}', page.markup)[1]
    return Visit(href.replace("&amp;", "&"))


def test_it_opens_on_a_telling_example():
    page = visit()
    assert "step 2, “x*x”, overflows" in page.findings[0]
    assert "sqrt(<mark>x*x</mark> + 1e-6)" in page.markup
    assert "./?bits=fp16:7C00" in page.links


def test_every_reported_problem_has_a_link():
    for check in shared_checks("expr", "iterate"):
        variables = check.get("vars", {"x": check.get("x0")})
        link = {
            "f": check["expr"],
            "format": check["format"],
            "vars": ",".join(f"{name}:{value}" for name, value in variables.items()),
        }
        if check["op"] == "iterate":
            link |= {"view": "repeat", "n": check["steps"]}
        page = visit(**link, open="code")
        said = re.search(r"(?:result|x) is ([^,]*),", page.findings[0])[1].lower()
        assert said == check["value"] or check["value"].startswith(said.split("…")[0]), check
        assert ("…" in said) == (said != check["value"])
        assert page.snippet_output() == str(float(check["value"]))
        assert (
            check["code"] is None or f"./?bits={check['format']}:{check['code'][2:]}" in page.links
        )


def test_all_code_as_written_has_a_link():
    for case in json.loads(shared_data("as-written.json").read_text(encoding="utf-8")):
        variables = ",".join(f"{name}:{value}" for name, value in case["vars"].items())
        link = {"f": case["code"], "format": case["format"], "rules": case.get("rules")}
        page = visit(**link, vars=variables, open="code")
        assert page.snippet_output().strip("[]").split(", ") == case["values"], case["id"]
        assert "blame" not in case or f"<mark>{case['blame']}</mark>" in page.markup
        assert not page.problems


def test_the_page_says_whose_rules_and_offers_the_others():
    page = visit(f="x.half() * 65536", vars="x=0.5")
    assert "runs by torch's rules, since it has “.half()”" in page.text
    page = follow(page, "numpy")
    assert "the result is inf" in page.findings[0]
    assert "Rules: numpy" in page.text
    assert "In torch, the same code gives 32768." in visit(f="x * 65536", vars="x=0.5").findings[0]


@pytest.mark.parametrize("name", ["RMSNorm", "Attention's mask", "Cross-entropy", "Adam"])
def test_a_presets_fix_can_be_taken(name):
    page = visit(**PRESETS[name])
    assert ".float()" in page.text
    fixed = follow(page, "Use this fix")
    assert not re.search("wholly wrong|is inf", fixed.findings[0])
    assert "A fix" not in fixed.text


def test_a_vector_step_shows_its_elements_and_opens_the_wrong_one():
    page = visit(f="x * x", vars="x = tensor([  2., 300.,   3.], device='cuda:0'), y = 1")
    assert '<span class="wrong opened">inf</span>' in page.markup
    assert "3 elements, 1 wholly wrong; element 1 is open" in page.text
    long = visit(f="x * x", vars="x = " + "1 " * 700 + "300 " + "1.5 " * 323)
    assert long.markup.count("<i ") == 2 * 64
    assert long.markup.count('class="wrong opened"') == 1


@pytest.mark.parametrize(
    ("view", "words"),
    [
        ("compare", "fp16 gives 0 for element 2 (off by 100%; overflow in “x.pow(2)”)"),
        ("sweep", "because of overflow in “x.pow(2)”"),  # x is one number there
    ],
)
def test_code_on_a_vector_in_the_other_views(view, words):
    page = visit(
        **PRESETS["RMSNorm"] | {"vars": "x=[2, 1, 300], self.eps=1e-6, self.weight=1"}, view=view
    )
    assert words in page.findings[0]


def test_each_missing_variable_gets_a_box():
    page = visit(f="self.weight * x + bias", vars="x = 2")
    assert page.problems == ["“self.weight” and “bias” have no value."]
    page.app.text_input(key="formula-value-self.weight").input("[1, 2]")
    page.run().app.text_input(key="formula-value-bias").input("0.5")
    assert page.run().findings and not page.problems
    assert variables_box(page).value == "x = 2, self.weight = [1, 2], bias = 0.5"


def test_the_cuda_fold_shows_only_for_cuda():
    def folds(**link):
        return [fold.label for fold in visit(**link).app.expander]

    assert "Half precision in CUDA" not in folds() + folds(f="sqrtf(x)")
    assert "Half precision in CUDA" in folds(f="hexp(x)")
    assert "A GPU approximates hexp" in visit(f="hexp(x)").text


def test_a_link_with_a_name_that_cuda_lacks_still_opens():
    page = visit(f="__hfma_rn(x, x, x)", g="__hdiv_rn(x, x)", vars="x=3", view="compare")
    assert "the first formula gives 12 and the second 1" in page.findings[0]
    assert "CUDA has no __hdiv_rn, so it is read as __hdiv." in page.text


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("0.1 + 0.2", "which is 1 step above the stored 0.3"),
        ("RMSNorm", "“x.pow(2)” at element 2, overflows"),
        ("Attention's mask", "“scores / math.sqrt(64) + mask” at element 0, overflows"),
        ("Cross-entropy", "“F.softmax(logits, dim=-1)” at element 1, underflows"),
        ("Softmax", "gives NaN (overflow in “exp(a)”) and the second 1"),
        ("Adam", "Element 1 is -inf"),
        ("Cancellation", "the second formula is off by up to 1 part in"),
        ("Moving average", "stalls after repeat 524"),
        ("Lost update", "“w - lr*g”. Beside it, fp32 ends at 0.899983406066"),
        ("CUDA half", "4 of 4 inputs"),
    ],
)
def test_presets(name, words):
    page = visit(**PRESETS[name])
    assert words in " ".join(page.findings)
    assert not page.problems


def test_a_step_opens_by_hand():
    page = follow(visit(f="2046 + 3"), "by hand")
    assert "smaller exponent 9 places right" in page.text
    assert "Step 1 is not an addition" in visit(step=1).problems[0]


def test_far_apart_operands_are_drawn_short():
    page = visit(f="1e300 - 1e-300", format="fp64", step=3)
    assert "1,993 places right" in page.text
    assert max(map(len, re.findall("[01…]+", page.text))) < 130


def test_the_steps_of_a_sweep_or_repeat_open_without_changing_it():
    for before, words in [
        (visit(view="sweep"), "step 2, “x*x”, overflows"),
        (visit(**PRESETS["Moving average"]), "absorbs 0.0004883 into 1.51171"),
    ]:
        opened = follow(before, "See the steps")
        assert opened.findings[0] == before.findings[0]
        assert words in opened.findings[1]
        assert "Unpack" in follow(opened, "by hand").text
        assert follow(opened, "Hide the steps").findings == before.findings


def test_the_trouble_that_matters_is_marked_and_the_other_is_called_harmless():
    link = {"f": "exp(a) / (exp(a) + exp(b) + exp(c))", "vars": "a=10, b=-20, c=12"}
    page = visit(**link)
    assert "exp(b) + <mark>exp(c)</mark>" in page.markup
    assert "exp(b)harmless underflow" in page.text
    assert "With no rounding in step 8 or in what follows from there" in page.text
    compared = visit(**link, view="compare")
    assert "overflow in “exp(c)”" in compared.findings[0]
    assert "underflow" not in compared.text


def test_a_repeat_updates_the_typed_left_side():
    link = {"view": "repeat", "vars": "w=1, lr=0.25, wd=2, g=1", "n": 2}
    page = visit(f="w = (1 - lr*wd)*w - lr*g", var="lr", **link, open="code")
    assert "w is -0.125" in page.findings[0]
    assert page.snippet_output() == "-0.125"
    assert "does not use new, so each result goes to w" in visit(f="new = w - g", **link).text


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_does_not_break_the_next_formula(name):
    page = visit(**PRESETS[name])
    variables_box(page).input("t = 3")
    page.run().app.text_area(key="formula-f").input("t + 1")
    assert "second" not in page.run().findings[0]
    assert not page.problems


@pytest.mark.parametrize("view", ["compare", "sweep", "repeat"])
def test_what_acts_is_in_sight_and_a_second_formula_fails_alone(view):
    page = visit(view=view, g="x + y", saturate=1, points=9, n=9)
    assert page.app.text_input(key="formula-g").value == "x + y"
    assert "Saturate instead of overflowing" in page.text
    assert page.findings and "leaves out the second formula" in page.problems[0]


def test_the_second_formulas_steps_keep_the_first():
    page = visit(view="compare", f="x + 1", g="x + 2", formats="fp16")
    opened = Visit(
        [link for link in page.links if "format=fp16" in link and "view" not in link][-1]
    )
    assert "the result is 302" in opened.findings[0]
    assert opened.app.query_params["g"] in ("x + 1", ["x + 1"])


def test_formats_are_compared():
    assert "The nearest is fp64" in visit(view="compare").findings[0]
    assert "furthest is fp16, with 0 (off by 100%; overflow" in visit(view="compare").findings[0]
    assert "no format here comes nearer" in visit(view="compare", f="1+1").findings[0]
    assert "fp64, with 257, level with fp32 and fp16" in visit(view="compare", f="257").findings[0]
    assert "NaN, which e2m1fn cannot hold" in visit(view="compare", f="0/0", format="fp4").text
    assert "true values are 1 and 2" in visit(view="compare", f="1", g="2").findings[0]


def test_long_runs_are_thinned_and_keep_their_marks():
    chart = visit(view="repeat", f="x + 1", vars="x=0", n=9000).charts[0]
    assert len(chart["data"][1]["x"]) < 2100
    assert chart["data"][2]["x"] == [2048]
    link = {"view": "sweep", "f": "1/(x - 1)", "from": "0", "to": "3", "points": 4500}
    line, failed, _ = visit(**link).charts[0]["data"]
    assert len(line["x"]) <= 2000
    assert failed["x"] == [pytest.approx(1, abs=0.001)]


def test_a_mistake_is_marked_and_a_missing_value_is_offered():
    page = visit(f="1 + sqtr(2)")
    assert "Did you mean sqrt" in page.problems[0]
    assert "<mark>sqtr</mark>" in page.markup
    assert "the result is 2," in follow(visit(f="a + b"), "start with a and b").findings[0]


def test_typing_a_formula_closes_the_open_step():
    page = visit(step=2)
    page.app.text_area(key="formula-f").input("sqrt(x)")
    assert "17.328125" in page.run().findings[0]
    assert not page.problems


@pytest.mark.parametrize(
    ("link", "words"),
    [
        ({"view": "sweep", "f": "1"}, "no variable"),
        ({"view": "sweep", "from": "5", "to": "1"}, "start below"),
        ({"view": "sweep", "also": "fp32,bf16,tf32,fp64"}, "up to 4 lines"),
        ({"view": "repeat", "n": "1e9"}, "bad “n”"),
        ({"vars": "300"}, "a = 1, b = 2"),
        ({"vars": "x=1, x=2"}, "two values"),
        ({"vars": "x=" + "1" * 400_000}, "400,000 characters"),
        ({"rules": "fortran"}, "bad “rules”"),
        ({"view": "repeat", "vars": "x=[1, 2]"}, "“x” is a vector"),
        ({"view": "repeat", "f": "m = m + 1; x = x - m", "vars": "x=1, m=1"}, "changes “m” too"),
    ],
)
def test_bad_addresses(link, words):
    assert words in visit(**link).problems[0]


@pytest.mark.parametrize("view", ["steps", "compare", "sweep", "repeat"])
@pytest.mark.parametrize("x", ["0", "-6e-8", "1e99999", "nan"])
def test_every_view_takes_any_number(view, x):
    page = visit(f="x*x - 1/x", vars=f"x={x}", view=view, step=2, points=20, n=20, open="code")
    assert page.findings and not page.problems
    assert page.snippet_output()


@pytest.mark.parametrize("name", ["f", "g", "vars", "from"])
def test_text_stays_text(name):
    page = visit(view="sweep", points=5, **{name: "x=<b>![](u)"})
    assert "<b>!" not in page.markup
    assert page.problems


def test_a_snippet_keeps_an_unused_value_as_text():
    page = visit(vars="x=3, y='\"); print(1) #", mode="up", open="code")
    assert page.snippet_output() == str(
        float(fv.evaluate("x / sqrt(x*x + 1e-6)", "fp16", {"x": 3}, mode="up"))
    )


@pytest.mark.parametrize(
    "text", ["a=1.5, b=-2", "a:1,5,b:-2", " a = 3/2; b = −2; ", "a=1.5 b=-2", "a=15e-1\nb=-2"]
)
def test_variables_as_people_type_them(text):
    assert float(fv.evaluate("a * b", "fp16", read_variables(text))) == -3


@given(st.text("ab1=:,; .", max_size=12))
def test_any_variables_give_values_or_a_message(text):
    try:
        assert all(name.replace(".", "").isidentifier() for name in read_variables(text))
    except fv.InputError as error:
        assert str(error).endswith(".")


def test_a_lesson_can_embed_the_working_alone():
    def lesson():
        from floatviz.ui import edits, layout

        edits.arrive("lessons")
        layout.embed("formula", {"f": "2046 + 3"}, ["hand"])

    app = AppTest.from_function(lesson, default_timeout=60).run()
    (drawn,) = app.get("html")
    text = re.sub("<[^>]*>", "", drawn.proto.body)
    assert "2046 + 3 is 2049, which fp16 stores as 2048" in text
    assert not app.text_input


def test_a_comparison_reads_as_true_or_false():
    text = Visit("formula?f=0.1%2B0.2==0.3&format=fp64").text
    assert "→ false" in text and "with no rounding, true" in text and "off by 100%" not in text
