"""No command loses a file: not one that it read, and not one that it was asked to write."""

import os
import subprocess

import pytest

from tests.support.cli import PLACESIM, placesim, write_config

STRATEGY = (
    "from helper import FIRST\ndef mine(variables, servers):\n    return [FIRST] * len(variables)\n"
)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model.csv").write_text("name,shape\nw,4x4\n")
    (tmp_path / "cluster.json").write_text('{"cluster": {"ps": ["a:1"], "worker": ["b:1"]}}')
    (tmp_path / "mine.py").write_text(STRATEGY)
    (tmp_path / "helper.py").write_text("FIRST = int(open('first.txt').read())\n")
    (tmp_path / "first.txt").write_text("0")
    for name in ("config.yaml", "old.yaml"):
        write_config(tmp_path, {"cluster": "cluster.json", "model": "model.csv"}, name)
    (tmp_path / "soft").symlink_to("mine.py")
    (tmp_path / "hard").hardlink_to(tmp_path / "cluster.json")
    (tmp_path / "here").symlink_to(".")
    (tmp_path / "locked").write_text("kept")
    (tmp_path / "locked").chmod(0o444)
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("place --save config.yaml", "is an input"),
        ("compare --csv here/model.csv", "is an input"),
        ("compare --strategy mine.py:mine --csv soft", "is an input"),
        ("export --strategy mine.py:mine --out mine.py", "is an input"),
        ("export --strategy mine.py:mine --out helper.py", "is an input"),
        ("place --strategy mine.py:mine --csv first.txt", "is an input"),
        ("place --csv hard", "is an input"),
        ("place --from old.yaml --save old.yaml", "is an input"),
        ("place --csv new --save here/new", "is another output"),
        ("place --csv locked", "is read-only"),
    ],
)
def test_a_file_that_would_be_lost_is_refused(folder, arguments, cause):
    before, env = contents(folder), os.environ | {"PYTHONPATH": str(folder)}
    done = placesim(*arguments.split(), "config.yaml", cwd=folder, status=2, env=env)
    assert cause in done.stderr
    assert contents(folder) == before


def place_with_csv(folder, stdout, stderr=subprocess.PIPE, csv="out.csv"):
    command = [PLACESIM, "place", "config.yaml", "--json", "--csv", csv]
    return subprocess.run(command, cwd=folder, stdout=stdout, stderr=stderr, text=True)


def test_files_are_written_when_the_reader_has_gone(folder):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe:
        assert place_with_csv(folder, pipe, pipe).returncode == 0
    assert '"w"' in (folder / "out.csv").read_text()


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs /dev/full")
def test_a_full_stdout_gets_one_line_and_the_files_are_written(folder):
    with os.fdopen(os.open("/dev/full", os.O_WRONLY), "w") as full:
        done = place_with_csv(folder, full)
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("error: stdout: cannot be written: No space")
    assert '"w"' in (folder / "out.csv").read_text()


def test_a_file_that_stdout_goes_to_is_never_replaced(folder):
    with (folder / "out.csv").open("w") as out:
        assert "stdout goes" in place_with_csv(folder, out).stderr
        assert place_with_csv(folder, out, csv="/dev/stdout").returncode == 0
    assert [line[:2] for line in (folder / "out.csv").read_text().splitlines()] == [
        '{"',
        '"n',
        '"w',
    ]
