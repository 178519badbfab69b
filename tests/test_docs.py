"""The manual is run, so that it cannot drift from the product."""

import ast
import re
from fractions import Fraction
from pkgutil import resolve_name

import pytest
from harness import ROOT

from floatviz.exact.parsing import read_number

DOCUMENTS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "document",
    [path for path in DOCUMENTS if "```python" in path.read_text()],
    ids=lambda path: path.name,
)
def test_examples_give_the_values_in_their_comments(document, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, checked = {"Fraction": Fraction}, 0
    for block in re.findall(r"```python\n(.*?)```", document.read_text(), re.S):
        for statement in ast.parse(block).body:
            promise = re.search(
                r"  # ((?:[-(\[{\d'\"]|True|False|None|Fraction).*)",
                block.splitlines()[statement.end_lineno - 1],
            )
            if promise:
                assert eval(ast.unparse(statement), names) == eval(promise[1], names)
                checked += 1
            else:
                exec(ast.unparse(statement), names)
    assert checked


@pytest.mark.parametrize("document", DOCUMENTS, ids=lambda path: path.name)
def test_links_between_files_lead_somewhere(document):
    for target, anchor in re.findall(
        r"\]\((?!https?:|/)([^)#]*)(?:#([^)]*))?\)", document.read_text()
    ):
        path = document.parent / target if target else document
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
            ]


def test_the_table_of_limits_matches_the_code():
    text = (ROOT / "docs/limits.md").read_text()
    rows = re.findall(r"\| (\S+) (\w*) ?<!-- (\S+) --> \|", text)
    assert len(rows) == text.count("\n| ") - text.count("| At most |")
    for figure, unit, constant in rows:
        stated = read_number(figure.replace(",", "")) * {"MB": 2**20, "minutes": 60}.get(unit, 1)
        assert stated == resolve_name(f"floatviz.{constant}"), constant
