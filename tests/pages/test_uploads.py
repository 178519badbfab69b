from urllib.parse import parse_qsl, urlsplit

import pytest
from harness import Visit

from floatviz.ui import address

LINEAR = "linear?own=weights&w_data=upload&formats=fp32"


def upload(visit, text, name="x.csv"):
    visit.app.file_uploader[0].set_value((name, text.encode(), "text/csv"))
    return visit.run()


def follow(visit, link):
    """Open a link in the same session, as a click does."""
    visit.app.args = (urlsplit(link).path,)
    visit.app.query_params.clear()
    visit.app.query_params.update(parse_qsl(urlsplit(link).query))
    return visit.run()


def link_with(visit, part):
    return next(link for link in visit.links if part in link)


def test_an_overflow_far_down_a_blank_column_is_found():
    visit = upload(Visit("tensor?data=upload"), "a,b\n" + "0.5,\n" * 250 + "0.5,70000")
    assert "1 value overflows" in visit.findings[0]
    assert "250 cells with no number as NaN" in visit.text


@pytest.mark.parametrize(("page", "prefix"), [("tensor?data=upload", ""), (LINEAR, "w_")])
def test_a_question_is_answered_by_a_click_and_forgotten_with_its_file(page, prefix):
    visit = upload(Visit(page), "0,5\n0,25\n1,75")
    assert "Is “0,5” one number, or do commas separate the columns?" in visit.text
    assert not visit.findings
    follow(visit, link_with(visit, f"{prefix}split=nothing"))
    assert "x.csv: 3, fp64" in visit.text
    assert "<mark>0,25</mark>" in visit.markup
    assert visit.findings
    assert "x.csv: 2 × 2" in upload(visit, "0.5,1\n2,3").text


def test_the_choice_of_cells_can_be_changed_and_goes_with_the_link_to_linear():
    visit = upload(Visit("tensor?data=upload"), "id,a,b\n70000,0.5,1\n7,2,3")
    assert "Left out column 1 (“id”)" in visit.text
    assert "1 value overflows" in follow(visit, "tensor?data=upload&columns=1-").findings[0]
    assert "x.csv: 2 × 3" in follow(visit, link_with(visit, "own=weights")).text
    assert "has columns 1 to 3" in follow(visit, "tensor?data=upload&columns=9").text


def test_a_tables_text_stays_text():
    for text in ("<img src=x>,a\n<img src=y>,0.5", "0.5,<img src=x>\n1,2"):
        visit = upload(Visit("tensor?data=upload"), text)
        assert "<img src=x>" in visit.text
        assert "<img" not in visit.markup


def test_tensors_link_runs_the_file_on_screen_not_an_older_one_from_linear():
    visit = upload(Visit(LINEAR), "0.5,1\n2,3", "older.csv")
    with_its_own = address.to("linear", **visit.app.session_state["address"].values)
    upload(follow(visit, "tensor?data=upload"), "0.5,1,7\n2,3,7", "newer.csv")
    assert "newer.csv: 2 × 3" in follow(visit, link_with(visit, "own=weights")).text
    assert "older.csv: 2 × 2" in follow(visit, with_its_own).text


def test_linear_takes_both_operands_from_one_table():
    visit = upload(Visit("tensor?data=upload"), "x,w\n1,3\n1000,6")
    both = "own=both&x_data=upload&x_columns=1&w_data=upload&w_columns=2"
    assert "./?bits=fp32:45BB9800" in follow(visit, f"linear?formats=fp32&{both}").links  # 6003


def test_a_bf16_printout_loses_nothing_in_bf16():
    printout = "tensor([0.1001, 3.2969], dtype=torch.bfloat16)"
    visit = Visit(address.to("tensor", data="paste", values=printout, format="bf16"))
    assert "error is 0%" in visit.findings[0]
    assert "Pasted numbers: 2, bf16" in visit.text
