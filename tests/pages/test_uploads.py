import gc
import io
from urllib.parse import parse_qsl, urlsplit

import gguf
import numpy as np
import pytest
from gguf_samples import WEIGHTS, written
from harness import Visit
from uploading import upload

from floatviz.server import cache, tensor_jobs
from floatviz.ui import address

LINEAR = "linear?own=weights&w_data=upload&formats=fp32"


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
    visit = upload(Visit(page), "0,5\n0,25\n1,75", slot=prefix)
    assert "Is “0,5” one number, or do commas separate the columns?" in visit.text
    assert not visit.findings
    follow(visit, link_with(visit, f"{prefix}split=nothing"))
    assert "x.csv: 3, fp64" in visit.text
    assert "<mark>0,25</mark>" in visit.markup
    assert visit.findings
    assert "x.csv: 2 × 2" in upload(visit, "0.5,1\n2,3", slot=prefix).text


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
    visit = upload(Visit(LINEAR), "0.5,1\n2,3", "older.csv", "w_")
    with_its_own = address.to("linear", **visit.app.session_state["address"].values)
    upload(follow(visit, "tensor?data=upload"), "0.5,1,7\n2,3,7", "newer.csv")
    assert "newer.csv: 2 × 3" in follow(visit, link_with(visit, "own=weights")).text
    assert "older.csv: 2 × 2" in follow(visit, with_its_own).text


def test_linear_takes_both_operands_from_one_table():
    visit = upload(Visit("tensor?data=upload"), "x,w\n1,3\n1000,6")
    both = "own=both&x_data=upload&x_columns=1&w_data=upload&w_columns=2"
    assert "./?bits=fp32:45BB9800" in follow(visit, f"linear?formats=fp32&{both}").links  # 6003


def test_a_gguf_upload_says_what_is_already_quantized_and_runs_in_linear(tmp_path):
    q4 = (gguf.quantize(WEIGHTS, kind := gguf.GGMLQuantizationType.Q4_0), kind)
    data = written(tmp_path / "m.gguf", {"norm": WEIGHTS[0], "w": q4}, words=10).read_bytes()
    visit = upload(Visit("tensor?data=upload"), data, "m.gguf")
    assert "1 tensor is already quantized, as Q4_0" in visit.findings[0]
    assert set(visit.app.dataframe[0].value["Stored as"]) == {"Q4_0", "fp32"}
    follow(visit, "tensor?data=upload&tensor=w&view=quantize&scheme=nf4")
    assert "This tensor is already quantized, as Q4_0" in visit.findings[0]
    follow(visit, link_with(visit, "own=weights"))
    assert "w: 8 × 256, already quantized as Q4_0" in visit.text
    assert "nf4" in visit.findings[0]


def test_a_bf16_printout_loses_nothing_in_bf16():
    printout = "tensor([0.1001, 3.2969], dtype=torch.bfloat16)"
    visit = Visit(address.to("tensor", data="paste", values=printout, format="bf16"))
    assert "error is 0%" in visit.findings[0]
    assert "Pasted numbers: 2, bf16" in visit.text


def test_an_upload_is_private_and_is_deleted_only_by_one_that_can_be_read():
    visit = Visit("tensor?data=upload")
    assert "x.csv: 2 × 2" in upload(visit, "0.5,1\n2,3").text
    locker, shared = visit.app.session_state["locker"], len(cache.results)
    first = locker.files[""]
    follow(visit, "tensor?data=upload&view=quantize&open=download,code")
    assert len(cache.results) == shared
    assert locker.secret not in visit.markup + str(visit.app.query_params)
    assert "Choose a file" in Visit("tensor?data=upload").problems[0]

    assert "“m.pt” was not read. This is a pickle" in upload(visit, b"PK", "m.pt").problems[0]
    assert "“x.csv” was not read. It is empty." in upload(visit, b"").problems[0]
    assert "x.csv: 2 × 2" in visit.text
    assert "<b>.csv: 3, fp64." in upload(visit, "1,5;2;3", "<b>.csv").text
    assert not first.path.exists()
    assert not first.readings


def test_a_file_that_has_been_deleted_is_named():
    visit = upload(Visit("tensor?data=upload"), "0.5")
    visit.app.session_state["locker"].files[""].space.release()
    assert "“x.csv” was deleted after a time without use" in visit.run().problems[0]


def test_trying_many_readings_does_not_fill_the_disk():
    visit = upload(Visit("tensor?data=upload"), "0.5,1,2,3,4,5")
    for column in range(1, 6):
        follow(visit, f"tensor?data=upload&columns={column}")
    gc.collect()
    assert len(list(visit.app.session_state["locker"].files[""].space.path.glob("*.npy"))) == 3


@pytest.mark.parametrize(
    "link",
    [
        "tensor?data=upload&view=quantize&open=outlier,download,code",
        "tensor?data=upload&tensor=b&transpose=1&view=quantize&scheme=mxfp4&open=outlier",
        "linear?own=both&x_data=upload&w_data=upload&quantize=int4&n=2&formats=fp32",
    ],
)
def test_the_server_itself_reads_no_file(link, monkeypatch):
    monkeypatch.delattr(tensor_jobs, "read_file")  # a worker imports its own
    np.savez(file := io.BytesIO(), a=np.eye(3), b=np.ones((2, 3)))
    visit = follow(upload(Visit("tensor?data=upload"), file.getvalue(), "x.npz"), link)
    assert visit.findings
    assert not visit.problems


def test_a_long_paste_is_read_by_a_worker(monkeypatch):
    monkeypatch.delattr("floatviz.inputs.pasted._read")
    visit = Visit(address.to("tensor", data="paste", values="0.5 " * 2000 + "7e4"))
    assert "1 value overflows" in visit.findings[0]
