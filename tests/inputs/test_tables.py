import io
import json

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from floatviz import InputError
from floatviz.inputs import cells, splitting
from floatviz.inputs.files import read_file
from floatviz.inputs.reading import Question, Reading

CLEAN = [[0.5, -1234.25], [3, 4e-3], [1.125, 7]]
NAN = np.nan


def read(text, **choices):
    return read_file("x.csv", text.encode(), reading=Reading(**choices))["x.csv"]


def short(value):
    return repr(value)[:30]


@pytest.mark.parametrize(
    "text",
    [
        "0.5,-1234.25\n3,4e-3\n1.125,7",
        "\ufeffa,b\r\n0.5, -1234.25\r\n\r\n3,4E-03\r\n,\r\n1.125,7\r\n\x1a",
        "Run 7, layer 2\n\ne,pi\n0.5,-1234.25,\n3,0.004,\n1.125,7,\nSource: run 7",
        "sep=;\na;b\n0,5;-1.234,25\n3;4,0E-03\n1,125;7",
        '"0,5","-1 234,25"\r"3","0,004"\r"1,125","7"',
        '0.5,"-1,234.25"\n3,0.4%\n1.125,7',
        "# 3 rows, 2 columns\n  0.5  −1234.25\n  3.0  0.004\n# more\n  9/8  7\n",
        "Row means of the layer\n0.5 -1234.25\n3 0.004\n1.125 7",
        "# a\n0.5 -1234.25\n3 0.004\n1.125 7",
        "a,b\n-,-\n0.5,-1234.25\n3,0.004\n1.125,7",
        "step\ta\tb\n1\t0.5\t-1234.25\n2\t3\t0.004\n3\t1.125\t7",
        "day,a,b\n1/2/2024,0.5,-1234.25\n1.3.2024,3,0.004\n2024-01-04,1.125,7",
        "name,0,1\nx,0.5,-1234.25\ny,3,0.004\nz,1.125,7",
        "name,2020,2021\nx,0.5,-1234.25\ny,3,0.004\nz,1.125,7",
        "name,a,b\nx,0.5,-1234.25\ny,3,0.004\nz,1.125,7\nTotal,4.625,-1227.246",
        "a,b,Total\n0.5,-1234.25,-1233.75\n3,0.004,3.004\n1.125,7,8.125",
        "id,a,b\n17,0.5,-1234.25\n4,3,0.004\n9,1.125,7",
        "#,a,b\n1,0.5,-1234.25\n2,3,0.004\n3,1.125,7",
        'note,a,b\n"two\nlines, 2 cells",0.5,-1234.25\nx,3,0.004\ny,1.125,7',
        "| a | b |\n|---|---|\n| 0.5 | -1234.25 |\n| 3 | 0.004 |\n| 1.125 | 7 |",
        pd.DataFrame(CLEAN).to_csv(),
        pd.DataFrame(CLEAN, index=list("xyz")).to_csv(sep=";", decimal=","),
        str(np.array(CLEAN)),
        "# weights\nw = " + repr(np.array(CLEAN)),
        repr(torch.tensor(CLEAN, dtype=torch.float64)).replace("-1.2342e+03", "-1234.25"),
        json.dumps(CLEAN, indent=2),
    ],
    ids=short,
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(text):
    assert read(text).read().tolist() == CLEAN


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\n0,05\n1,25", [[0, 5], [1, 25]]),
        ("1,2,3\n4,5,6", [[1, 2, 3], [4, 5, 6]]),
        ("1,0.5\n2,0.25\n3,4", [[1, 0.5], [2, 0.25], [3, 4]]),
        ("a,2020,2021\nb,1999,2005", [[2020, 2021], [1999, 2005]]),
        ("name,a,b\nx,2020,2021\ny,0.5,1", [[2020, 2021], [0.5, 1]]),
        ("1.5,inf,-inf,nan", [1.5, np.inf, -np.inf, NAN]),
        ("total,5", [5]),
        (pd.Series([0.5, 7]).to_csv(), [0.5, 7]),
        ("x,0\ny,3", [0, 3]),
        ("a,b\n1.5,2\n\n3,\n5", [[1.5, 2], [3, NAN], [5, NAN]]),
        ("n/a,2\n#N/A,4\n5,6", [[NAN, 2], [NAN, 4], [5, 6]]),
        ("w\nNA\n0x1.8p1", [NAN, 3]),
        ("a;b\n1.234.567;2", [1234567, 2]),
        ("1.234;1\n" * 300 + "0,5;1", [[1234, 1]] * 300 + [[0.5, 1]]),
    ],
    ids=short,
)
def test_every_other_number_is_data(text, expected):
    np.testing.assert_array_equal(read(text).read(), np.array(expected, float), strict=True)


@pytest.mark.parametrize("gap", ["", "NA", "null", "-"])
@pytest.mark.parametrize("heading", ["a,b\n", ""])
def test_a_column_that_starts_late_is_kept(gap, heading):
    tensor = read(heading + f"0.5,{gap}\n" * 250 + "0.5,70000")
    assert tensor.read()[-1].tolist() == [0.5, 70000]
    assert "Read 250 cells with no number as NaN" in tensor.note


def test_it_says_and_shows_what_it_took():
    tensor = read("Sales\nid;name;2020;2021\n7;x;1,5;2\n8;y;3;4\n;Total;4,5;6")
    assert tensor.note == (
        "Took rows 3-4 of columns 3-4, split at semicolons, with decimal commas. Left out "
        "columns 1-2 (“id”, “name”). Left out rows 2 and 5 (starting “id”, “Total”)."
    )
    taken = {row: [cell.text for cell in cells if cell.taken] for row, cells in tensor.excerpt.rows}
    assert taken == {1: [], 2: [], 3: ["1,5", "2"], 4: ["3", "4"], 5: []}


def test_any_rows_and_columns_can_be_chosen():
    text = "id,2020,2021\n7,1.5,2\n8,3,4\nTotal,4.5,6"
    assert read(text, rows="1, 4-", columns="2 - 3").read().tolist() == [[2020, 2021], [4.5, 6]]
    assert read(text, columns="1").read().tolist() == [7, 8]


QUESTIONS = {
    "0,5\n0,25\n1,75": {"One number": [0.5, 0.25, 1.75], "Columns": [[0, 5], [0, 25], [1, 75]]},
    "value\n0,5\n2\n1,25": {"One number": [0.5, 2, 1.25]},
    "1 000\n2 500": {"One number": [1000, 2500], "Columns": [[1, 0], [2, 500]]},
    "1,234;5\n2,500;6": {"1234": [[1234, 5], [2500, 6]], "1.234": [[1.234, 5], [2.5, 6]]},
    "1.234;5": {"1234": [1234, 5], "1.234": [1.234, 5]},
    "2020,2021\n0.5,7": {"Headings": [0.5, 7], "Data": [[2020, 2021], [0.5, 7]]},
    "0,1\n0.5,7": {"Headings": [0.5, 7], "Data": [[0, 1], [0.5, 7]]},
    "nm,400,500\nx,0.5,7": {"Headings": [0.5, 7], "Data": [[400, 500], [0.5, 7]]},
    ",10,20\nx,5,7": {"Headings": [5, 7], "Data": [[10, 20], [5, 7]]},
    "a,1.5\nb,2\nc,4\nGesamt,7.5": {"A total": [1.5, 2, 4], "Data": [1.5, 2, 4, 7.5]},
    "0x3f800000\n0xC0000000": {"Bits of fp32": [1, -2], "Whole numbers": [0x3F800000, 0xC0000000]},
    "bits\n0x3c00\n0x1": {"Bits of fp16": [1, 2**-24], "Bits of bf16": [2**-7, 2**-133]},
    "1.5,oops\n3,4\n5,6": {
        "Leave out row 1": [[3, 4], [5, 6]],
        "Leave out column 2": [1.5, 3, 5],
        "Read such cells as NaN": [[1.5, NAN], [3, 4], [5, 6]],
    },
    "a,b\n0.5,pending\n1,pending\n2,70000": {
        "Read such cells as NaN": [[0.5, NAN], [1, NAN], [2, 70000]]
    },
    "a,b\n0.5,$70000\n1,12 ms": {"Leave out column 2": [0.5, 1]},
    "Rate,1000\nname,a,b\nx,0.5,1": {"Start below row 2": [0.5, 1]},
    "a,b\n1.5,2\n1,234.5,3": {"Take all the cells": [[1.5, 2, NAN], [1, 234.5, 3]]},
}


@pytest.mark.parametrize("text", QUESTIONS, ids=short)
def test_an_ambiguous_table_is_asked_about_and_each_answer_is_followed(text):
    with pytest.raises(Question) as raised:
        read(text)
    assert raised.value.excerpt.rows
    for answer, expected in QUESTIONS[text].items():
        values = read(text, **raised.value.answers[answer]).read().astype(float)
        np.testing.assert_array_equal(values, np.array(expected, float), strict=True)


def test_bit_patterns_keep_their_format():
    assert read("0x3f80\n0x4000", hex="bf16").format.name == "bf16"


@pytest.mark.parametrize(
    ("text", "choices", "cause"),
    [
        ("w\n3\n#DIV/0!\n5", {}, "row 3, column 1, “#DIV/0!”"),
        ("w\n#DIV/0!\n3\n5", {}, "row 2, column 1"),
        ("w\n3\n5\nabout 0.5", {}, "row 4, column 1"),
        ("(0.5),1\n2,3", {}, "row 1, column 1"),
        ("0,5;1\n0.25;2", {}, "“0.25” is not a plain number with a decimal comma"),
        ("fc1\n[[1.5 2. 3. ]\n [4. 5. 6.5]]", {}, r"“\[\[1.5” is not a plain number"),
        ("1.5,2\n" * 300 + "1,2,3", {}, "Row 301 has more than the first row's 2 cells"),
        (str(np.zeros((99, 99))), {}, "shortened"),
        ('1.5,"2\n3,4', {}, "quote left open"),
        ("a,b\nc,d", {}, "No numbers"),
        ("", {}, "No numbers"),
        ("1\0,\x002\0", {}, "UTF-8"),
        ("a,1.5", {"columns": "1", "words": "nan"}, "No numbers"),
        ("1.5\n2", {"rows": "3"}, "has rows 1 to 2"),
        ("1.5\n2", {"rows": "two"}, "does not name rows"),
        ("1.5\n2", {"rows": 2}, "as text"),
        ("1.5\n2", {"split": ","}, "one of tabs"),
        ("0x3f800000", {"hex": "fp16"}, "fp16 has 16 bits"),
        (("1," * splitting.MAX_COLUMNS + "1\n") * 2, {}, "65,536 columns"),
        ("1," * 3000 + "1.5,1\n" * 3000, {}, "5,000,000 cells"),
        ("1\n" * (splitting.MAX_TABLE_CELLS + 1), {}, "5,000,000 cells"),
    ],
    ids=short,
)
def test_refusals_name_the_cause(text, choices, cause):
    with pytest.raises(InputError, match=cause):
        read(text, **choices)


@pytest.mark.parametrize("shape", [(700, 90), (2, 2048), (1, 70_000)])
def test_a_large_table_reads_back_exactly(shape):
    x, text = np.random.default_rng(0).standard_normal(shape), io.StringIO()
    np.savetxt(text, x, delimiter=",")
    np.testing.assert_array_equal(read(text.getvalue()).read(), x.squeeze())


def test_grouped_thousands_count_as_plain_decimals(monkeypatch):
    monkeypatch.setattr(cells, "MAX_UNUSUAL_CELLS", 1)
    assert read("1.000,5;2.000,5").read().tolist() == [1000.5, 2000.5]
    with pytest.raises(InputError, match="not plain decimals"):
        read("1/3;5%")


CELLS = ["", "", "NA", "x", "id", "Total", "0", "1", "2020", "0.5", "7e4", "$3", "# a", "inf"]


@given(st.lists(st.lists(st.sampled_from(CELLS), min_size=3, max_size=3), min_size=1, max_size=6))
def test_a_number_is_taken_or_its_row_or_column_is_named(rows):
    try:
        tensor = read("\n".join(map(",".join, rows)), split="commas", words="nan")
    except Question:
        return
    numbers = sum(cell[:1].isdigit() or cell == "inf" for row in rows for cell in row)
    assert np.count_nonzero(~np.isnan(tensor.read())) == numbers or "Left out" in tensor.note


@pytest.mark.filterwarnings("error")
@given(
    st.lists(
        st.sampled_from([*'0123,,;;.-e" \t\r\n\n\n#a|[\xa0\x0c\x1f', "nan", "inf", "1,5", "0x"])
    ).map("".join)
)
def test_any_text_gives_values_or_a_message_and_so_does_any_answer(text):
    pending = [{}]
    while pending:
        choices = pending.pop()
        try:
            assert read(text, **choices).read().size
        except Question as question:
            assert all(choices | answer != choices for answer in question.answers.values())
            pending += [choices | answer for answer in question.answers.values()]
        except InputError as error:
            assert str(error)


@given(st.lists(st.from_regex(r"[-+]?[0-9]{1,30}\.[0-9]{4,40}(e[-+]?[0-9]{1,3})?", fullmatch=True)))
def test_a_decimal_is_rounded_once_as_python_rounds_it(texts):
    texts += ["1e999", "-1e-999", "2.4703282292062328e-324", "9007199254740993.0000001", "+.5"]
    assert (
        read("\n".join(texts), rows="1-").read().tobytes()
        == np.array([*map(float, texts)]).tobytes()
    )


def test_a_long_table_reports_its_progress():
    shares = []
    read_file("x.csv", b"0.5,1\n" * 100_000, progress=shares.append)
    assert len(shares) > 2
    assert shares == sorted(shares)
    assert shares[0] < 0.5 < shares[-1] <= 1
