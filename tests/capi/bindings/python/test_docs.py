import re

from harness import ROOT


def test_the_python_in_the_manual_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/bindings.md").read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})
