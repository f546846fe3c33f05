"""The examples in the docstrings and on the library's page."""

import doctest
import importlib
import re
from pathlib import Path

import pytest

import tightframe_cli

SOURCE = Path(tightframe_cli.__file__).parent
WITH_EXAMPLES = [
    ".".join(file.relative_to(SOURCE.parent).with_suffix("").parts)
    for file in sorted(SOURCE.rglob("*.py"))
    if ">>> " in file.read_text()
]


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_a_modules_doctests_hold(name):
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert attempted
    assert not failed


def test_the_librarys_page_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "library.md").read_text()
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert ((names["result"].estimate - names["truth"]) ** 2).mean() < 0.2 * 0.3**2
    assert names["clean"].notnull().all()
    assert names["cells"].layers["denoised"].shape == names["cells"].shape
