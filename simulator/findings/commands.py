"""Every command that a report prints is made here, so that it runs as printed.

A sentence that only mentions a command names it without `placesim`, as in "the `run` command".
"""

from __future__ import annotations

import math
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

import yaml

_TAKE_A_PLACEMENT = ("predict", "run", "calibrate")


class Typed(NamedTuple):
    """How the user described the job on the command line."""

    config: Path
    settings: Sequence[str] = ()
    """Each is KEY=VALUE."""
    strategy: str | None = None


_TYPED: ContextVar[Typed | None] = ContextVar("typed", default=None)


@contextmanager
def on_command_line(typed: Typed) -> Iterator[None]:
    """Commands made inside this are for a shell. Outside it they are Python."""
    token = _TYPED.set(typed)
    try:
        yield
    finally:
        _TYPED.reset(token)


def command_for(
    name: str, settings: Mapping[str, object] | None = None, /, **options: object
) -> str:
    """The command `name` on the user's job, with these settings on top of theirs.

    >>> with on_command_line(Typed(Path("my job.yaml"), ["cluster.ps=2", "workload.steps=9"])):
    ...     print(command_for("size", {"cluster.ps": 4, "placement.strategy": "md5"}, goal="cheapest"))
    placesim size 'my job.yaml' --set workload.steps=9 --set cluster.ps=4 --strategy md5 --goal cheapest
    >>> print(command_for("export", {"cluster.ps": 4, "placement.strategy": "md5"}, out="plan.py"))
    simulator.place(scenario.vary({'cluster.ps': 4}), 'md5').export('plan.py')
    """  # noqa: E501
    settings = dict(settings or {})
    if (typed := _TYPED.get()) is None:
        return _python(name, settings, options)
    theirs = [each for each in typed.settings if each.partition("=")[0] not in settings]
    strategy = str(settings.pop("placement.strategy", typed.strategy) or "")
    words = [word for each in theirs for word in ("--set", each)] + _words(settings)
    if strategy and name == "compare" and ":" not in strategy:  # there, `--strategy` adds a row
        words += ["--set", f"placement.strategy={strategy}"]
    elif strategy:
        words += ["--strategy", strategy]
    for option, value in options.items():
        words += [f"--{option.replace('_', '-')}", *([] if value is True else [str(value)])]
    path = str(typed.config)
    return shlex.join(["placesim", name, "./" * path.startswith("-") + path, *words])


def flags_for(settings: Mapping[str, object]) -> str:
    """What to add to the command that was typed.

    >>> print(flags_for({"placement.strategy": "md5", "hardware./job:ps.memory": "4 GiB"}))
    --strategy md5 --set 'hardware./job:ps.memory=4 GiB'
    """
    return shlex.join(_words(settings))


def _words(settings: Mapping[str, object]) -> list[str]:
    words = []
    for key, value in settings.items():
        text = yaml.safe_dump([value], default_flow_style=True, width=math.inf, allow_unicode=True)
        is_strategy = key == "placement.strategy"
        words += ["--strategy", str(value)] if is_strategy else ["--set", f"{key}={text[1:-2]}"]
    return words


def _python(name: str, settings: dict[str, object], options: Mapping[str, object]) -> str:
    """In the names of the manual: `scenario`, and `placement` if nothing changes."""
    is_placed = not settings
    strategy = settings.pop("placement.strategy", None) if name != "compare" else None
    scenario = f"scenario.vary({settings})" if settings else "scenario"
    arguments = scenario + f", {strategy!r}" * bool(strategy)
    placement = "placement" if is_placed else f"simulator.place({arguments})"
    if name in ("place", "export"):
        return placement + f".export({options.get('out', 'plan.py')!r})" * (name == "export")
    if strategy and name not in _TAKE_A_PLACEMENT:
        options = {**options, "strategy": strategy}
    keywords = "".join(f", {option}={value!r}" for option, value in options.items())
    return f"simulator.{name}({placement if name in _TAKE_A_PLACEMENT else scenario}{keywords})"
