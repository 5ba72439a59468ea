"""Every finding's sentence.

Each module here has a topic. Each of its public functions is named after a finding's code, takes
that finding's values as keywords, and returns the sentence. Where one code has several sentences,
the value `case` picks the function named `CODE_CASE`.
"""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module

from simulator.finding import Finding


def word(finding: Finding) -> str:
    values = dict(finding.values)
    name = f"{finding.code}_{values.pop('case')}" if "case" in values else finding.code
    return sentences()[name](**values)


@cache
def sentences() -> Mapping[str, Callable[..., str]]:
    """Returns each sentence's function by its name."""
    found: dict[str, Callable[..., str]] = {}
    for topic in pkgutil.iter_modules(__path__, f"{__name__}."):
        for code, sentence in inspect.getmembers(import_module(topic.name), inspect.isfunction):
            if sentence.__module__ == topic.name and not code.startswith("_"):
                if code in found:
                    raise RuntimeError(f"{code} is worded in {found[code].__module__} already")
                found[code] = sentence
    return found
