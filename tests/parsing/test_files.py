import resource
import subprocess
import sys

import pytest

from simulator import InputError
from simulator.parsing.files import check_writable, read_text, write_text


def test_a_write_that_fails_half_way_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "out.txt"
    target.write_text("old")
    code = f"from simulator.parsing.files import *; write_text({str(target)!r}, 'x' * 5000)"
    done = subprocess.run(
        [sys.executable, "-B", "-c", code],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        capture_output=True,
        text=True,
    )
    assert "cannot be written" in done.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.txt", "old")]


def test_replacing_keeps_a_link_and_the_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write_text(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


@pytest.mark.parametrize("name", [".", "missing/out.txt", "x" * 300])
def test_an_unwritable_path_is_refused(tmp_path, name):
    for attempt in (check_writable, lambda path: write_text(path, "")):
        with pytest.raises(InputError, match="cannot be written"):
            attempt(tmp_path / name)


def test_an_unreadable_file_gets_its_cause(tmp_path):
    (tmp_path / "latin.yaml").write_bytes(b"a: 1\n# caf\xe9\n")
    with pytest.raises(InputError, match=r"latin\.yaml:2: is not UTF-8"):
        read_text(tmp_path / "latin.yaml")
    with pytest.raises(InputError, match=r"Did you mean 'latin\.yaml'"):
        read_text(tmp_path / "latin.yml")
    with pytest.raises(InputError, match="over the limit"):
        read_text(tmp_path / "latin.yaml", max_bytes=5)
