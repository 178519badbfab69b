import re

import torch
from harness import Visit

from floatviz.device import speed
from floatviz.ui.speed import running


def test_a_run_is_measured_explained_and_shown_to_the_next_visitor():
    link = "speed?ops=matmul,view&open=sizes,rates,code&device=cpu"
    visit = Visit(link)
    # Which ratios stand clear of the noise is the machine's to say.
    assert re.match(r"At \d+×\d+, .* is .* measured on |These timings vary", visit.findings[0])
    for expected in ("torch has", "only makes a view", "error 0.00", ", on 1 thread"):
        assert expected in visit.text
    assert [trace["name"] for trace in visit.charts[0]["data"]] == ["fp32", "fp16", "bf16"]
    assert re.fullmatch(r"(torch\.b?float\d+ [\d.]+ ms\s*){3}", visit.snippet_output())
    assert Visit(link).charts == visit.charts


def test_running_again_leaves_other_visitors_their_results():
    first, second = Visit("speed?ops=view"), Visit("speed?ops=view")
    before = first.text
    first.app.button[-1].click()
    assert first.run().text != before == second.run().text


def test_the_older_cpu_has_no_16_bit_instructions_or_says_that_it_is_this_one():
    visit = Visit("speed?ops=matmul,square&older=1&device=cpu&open=code")
    if torch.backends.cpu.get_cpu_capability() == "AVX512":
        assert "as an older CPU" in visit.text and "no bf16 arithmetic" in visit.text
        assert "ONEDNN_MAX_CPU_ISA" in visit.app.code[-1].value
    else:
        assert "AVX2" in visit.text


def test_a_cpu_with_nothing_past_avx2_is_not_compared_with_itself(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True, "avx512_f": False})
    monkeypatch.setattr(running, "abilities", lambda setup: speed.abilities(setup.kind))
    visit = Visit("speed?ops=view&older=1&device=cpu")
    assert "so it is the older CPU" in visit.text and "as an older CPU" not in visit.text


def test_bad_parameters_are_named():
    problems = Visit("speed?ops=view&size=100000&older=maybe&op=matmul&open=sizes").problems
    assert len(problems) == 3
    assert "at least one operation" in Visit("speed?ops=").problems[0]


def test_a_lesson_gets_the_parts_it_asks_for_and_no_controls():
    from streamlit.testing.v1 import AppTest

    def lesson():
        from floatviz.ui import edits, layout

        edits.arrive("lessons")
        layout.embed("speed", {"ops": "view", "size": "64"}, ["lead"])

    app = AppTest.from_function(lesson, default_timeout=120).run()
    drawn = "".join(element.proto.body for element in app.get("html"))
    assert "64×64" in drawn and "only makes a view" not in drawn
    assert not (
        app.exception
        or app.button
        or app.toggle
        or any("download" in shown.proto.body for shown in app.get("html"))
    )


def test_only_the_chosen_formats_are_compared():
    visit = Visit("speed?device=cpu&ops=view&formats=bf16&open=sizes,rates,code")
    assert "bf16" in visit.text and "fp16" not in visit.text and not visit.problems
    assert "torch.bfloat16" in visit.app.code[-1].value
    assert "torch.float16" not in visit.app.code[-1].value
    assert "at least one format" in Visit("speed?formats=").problems[0]
