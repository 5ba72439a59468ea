"""The notebooks, run by a real kernel."""

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support.data import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
@pytest.mark.slow
def test_runs_quietly_and_shows_its_answers(path):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": path.parent}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    html = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    source = "".join(cell.source for cell in notebook.cells)
    assert [output.text for output in outputs if output.output_type == "stream"] == []
    assert "<table" in html
    assert ("<svg" in html) == ("maps" not in path.stem)
    assert ("<progress" in html) == ("simulator.run(" in source)
