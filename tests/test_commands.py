"""Every command and flag that a report prints runs as printed."""

import html
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import simulator
from simulator.cli.main import COMMANDS, _app
from simulator.findings.commands import Typed, command_for, on_command_line
from simulator.parsing import files
from simulator.parsing.errors import InputError
from tests.support.cli import write_config
from tests.support.data import ROOT
from tests.support.scenarios import scenario, var

AWKWARD = """my job's "$HOME" & (2).yaml"""
LINKS = {"default": {"network": "1 Gbit/s"}}
SMALL = [var("w", 900, 900), var("b", 9), var("c", 9)]
TABLE = {"name": "t", "shape": [10**5, 8], "lookup": {"ids": 64, "zipf": 1.1}, "growth": "5%/month"}
TIGHT = {"default": {"network": "1 Gbit/s"}, "/job:ps": {"memory": "9 MiB"}}
MANIFEST = """\
kind: TFJob
metadata: {name: job}
spec:
  tfReplicaSpecs:
    PS: {replicas: 2, template: {spec: {containers: [{name: tensorflow, image: own}]}}}
    Worker: {replicas: 2, template: {spec: {containers: [{name: tensorflow, image: own}]}}}
"""


@pytest.fixture
def report(capsys, monkeypatch, tmp_path):
    """Runs a command in this process. Returns its status, and all that it showed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "addaudithook", lambda hook: None)  # it would outlive the test

    def run(*arguments):
        arguments = list(map(str, arguments))
        monkeypatch.setattr(sys, "argv", ["placesim", *arguments])
        monkeypatch.setattr(files, "_outputs", [])  # a process has only one command's files
        monkeypatch.setattr(files, "_inputs", set())
        with pytest.raises((SystemExit, InputError)) as end:
            _app(arguments[0])(arguments)
        text = "".join(capsys.readouterr())
        if "--html" in arguments and end.type is SystemExit:
            codes = re.findall("<code>(.*?)</code>", Path("page.html").read_text(encoding="utf-8"))
            text += "".join(f"`{html.unescape(code)}`\n" for code in codes)
        return (2, text + str(end.value)) if end.type is InputError else (end.value.code, text)

    return run


def as_a_shell_reads(command):
    done = subprocess.run(["sh", "-c", f"printf '%s\\0' {command}"], capture_output=True, text=True)
    assert done.returncode == 0, command
    return done.stdout.split("\0")[:-1]


def follow(report, *typed):
    """Runs each command in the report, and `typed` with each of its flags. Returns them."""
    text = report(*typed)[1]
    printed = re.findall(r"`((?:placesim|--set|--strategy) [^`]*)`|^ *(placesim .*)", text, re.M)
    followed = [as_a_shell_reads(each) for each in dict.fromkeys(map("".join, printed))]
    for words in followed:
        status, output = report(*(words[1:] if words[0] == "placesim" else [*typed, *words]))
        assert status in (0, 3), (words, output)
        is_flag = words[0] != "placesim"
        assert not is_flag or output != text, f"{words} changes nothing"
    return followed


@pytest.mark.slow
@pytest.mark.parametrize("config", sorted(ROOT.glob("configs/*.yaml")), ids=lambda path: path.stem)
def test_what_the_example_configs_advise_can_be_followed(report, config):
    follow(report, "place", config, "--set", "cluster.ps=7")


@pytest.mark.parametrize(
    ("sections", "typed", "expected"),
    [
        ({}, "predict", "hardware.default.network"),
        ({}, "compare", "hardware.default.network"),
        ({"hardware": LINKS}, "advise --strategy greedy", "--out plan.py"),
        ({}, "size --ps 1,2 --target-step-time 1s", "hardware.default.network"),
        ({"hardware": LINKS}, "size --ps 1,2 --goal cheapest", "hardware.default.price"),
        ({"hardware": LINKS}, "size --ps 1,4", "--strategy balanced"),
        ({"hardware": TIGHT, "ps": 4}, "place", "--strategy balanced"),
        ({"hardware": TIGHT}, "place --set placement.partitioner=none", "partitioner=auto"),
        (
            {"hardware": LINKS},
            "place --set workload.architecture=all_reduce --html page.html",
            "compare",
        ),
        ({"hardware": LINKS, "ps": 0}, "place --strategy greedy --html page.html", "size"),
        ({"hardware": LINKS}, "export --strategy balanced --tfjob tfjob.yaml", "--out plan.py"),
    ],
)
def test_each_hint_can_be_followed(report, tmp_path, sections, typed, expected):
    write_config(tmp_path, MANIFEST, "tfjob.yaml")
    write_config(tmp_path, scenario(SMALL, **sections).to_dict(), AWKWARD)
    followed = follow(report, *typed.split(), AWKWARD, "--set", "workload.compute=2 ms")
    assert any(expected in " ".join(words) for words in followed), followed
    for words in (each for each in followed if each[0] == "placesim"):
        assert words[2] == AWKWARD and "workload.compute=2 ms" in words


def test_a_command_gives_the_job_that_python_gives(report, tmp_path):
    """The user's settings and strategy stay, and the new settings win."""
    path = write_config(
        tmp_path, scenario([*SMALL, TABLE], hardware=LINKS).to_dict(), "-" + AWKWARD
    )
    settings = {
        "cluster.ps": 3,
        "hardware./job:ps": {"network": "2 Gbit/s"},
        "workload.compute": 1e-05,
    }
    typed = Typed(Path(path.name), ["cluster.ps=9", "workload.mode=async"], "greedy")
    with on_command_line(typed):
        command = command_for("predict", settings, json=True)
    names = {"simulator": simulator, "scenario": simulator.load(path).vary(mode="async")}
    in_python = eval(command_for("predict", settings | {"placement.strategy": "greedy"}), names)
    shown, _ = json.JSONDecoder().raw_decode(report(*as_a_shell_reads(command)[1:])[1])
    assert (shown["strategy"], shown["ps"]) == ("greedy", 3)
    assert shown["timing"] == json.loads(json.dumps(in_python.to_dict()["timing"]))


def test_python_is_given_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    base = scenario(SMALL, hardware=LINKS)
    names = {"simulator": simulator, "scenario": base, "placement": simulator.place(base)}
    planned = {"cluster.ps": 3, "placement.strategy": "balanced"}
    assert len(eval(command_for("place", planned), names).ps_loads) == 3
    assert (
        eval(command_for("size", planned, ps="2"), names).rows[0].placement.strategy == "balanced"
    )
    assert eval(command_for("compare", architectures="ps,all_reduce"), names).architectures
    eval(command_for("export", out="plan.py"), names)
    assert (tmp_path / "plan.py").stat().st_size


def test_no_sentence_spells_a_command_itself():
    """One that needs the user's config can only come from `command_for`."""
    needs_config = set(COMMANDS) - {"capture", "recorder", "inspect", "init", "schema"}
    spelled = re.compile(rf"`placesim (?:{'|'.join(needs_config)})\b|`placesim (capture|inspect)`")
    found = [
        f"{path.name}: {line.strip()}"
        for path in (ROOT / "simulator").rglob("*.py")
        if not {"cli", "schema"} & set(path.relative_to(ROOT).parts)  # help texts
        for line in path.read_text(encoding="utf-8").splitlines()
        if spelled.search(line) and not re.search('"""|# ', line)
    ]
    assert found == []
