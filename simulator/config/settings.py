"""`--set workload.steps=5`: changing one value of a config before it is checked."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any

from simulator.parsing.errors import InputError, Location, Problem, quoted
from simulator.parsing.limits import MAX_NESTING, check_limit
from simulator.parsing.located import LocatedDict, LocatedList
from simulator.parsing.yaml_loader import load_documents

_KEY = re.compile(r"""\.?(?:"([^"]*)"|'([^']*)'|\[([0-9]+)\]|([^.\[="']+))""")
_SETTING = re.compile(r"""((?:"[^"]*"|'[^']*'|[^="'])+)=(.*)""", re.DOTALL)
_SHORTHANDS = {"cluster": "from", "model": "from", "lookup": "ids"}


def parse_setting(setting: str) -> tuple[str, object, Location]:
    """KEY=VALUE as typed on the command line; the value is YAML."""
    where = Location(f"--set {setting if setting.isprintable() else quoted(setting)}")
    match = _SETTING.fullmatch(setting)
    if match is None:
        raise InputError("is not KEY=VALUE. Write it like --set workload.steps=5.", where)
    return match[1], typed_value(match[2], where), where


def typed_value(text: str, where: Location) -> object:
    """YAML typed outside a config, as on the command line or in a cell."""
    try:
        values, problems = load_documents(text.encode(errors="replace").decode(), where.file)
    except InputError as error:
        values, problems = [], list(error.problems)
    if problems:
        raise InputError(Problem(problem.message, where) for problem in problems)
    return _without_lines(values[0]) if values else None


def apply_setting(config: object, dotted_key: str, value: object, where: Location) -> Any:
    """A copy of the config with one value replaced."""
    keys = key_path(dotted_key, where)
    if [key.lower() for key in keys] == ["placement", "partitioner"] and _is_auto(value):
        # The config's partitioner still says what today's checkpoints hold.
        placement = _entry(config, "placement")
        today = _entry(placement, "today_partitioner") or _entry(placement, "partitioner")
        if today and not _is_auto(today):
            config = _replaced(config, ("", ""), [keys[0], "today_partitioner"], today, where)
    return _replaced(config, ("", ""), keys, value, where)


def _entry(node: object, key: str) -> object:
    return node.get(_existing_key(node, key, exact=False)) if isinstance(node, Mapping) else None


def _is_auto(partitioner: object) -> bool:
    return str(_entry(partitioner, "name") or partitioner).strip().lower() == "auto"


def without_job_values(config: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    """A copy in which no whole job has its own hardware for these keys, so the default holds."""
    hardware = {
        pattern: {k: v for k, v in entry.items() if k not in keys or "/task:" in pattern}
        for pattern, entry in config.get("hardware", {}).items()
    }
    return {**config, "hardware": hardware}


def key_path(dotted_key: str, where: Location | None = None) -> list[str]:
    """Quote a key that holds a dot.

    >>> key_path('model.overrides."a.b".shape[0]')
    ['model', 'overrides', 'a.b', 'shape', '0']
    """
    matches = list(_KEY.finditer(dotted_key.strip()))
    if not matches or "".join(match[0] for match in matches) != dotted_key.strip():
        raise InputError("the key is not a dotted path such as workload.steps.", where)
    check_limit(len(matches), MAX_NESTING, "levels", where)
    return [next(part for part in match.groups() if part is not None) for match in matches]


def key_part(name: str) -> str:
    """The name, quoted if a dotted key needs that."""
    quote = "'" if '"' in name else '"'
    return f"{quote}{name}{quote}" if set(name) & set(".[=\"'") else name


def _without_lines(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _without_lines(each) for key, each in value.items()}
    return [_without_lines(each) for each in value] if isinstance(value, list) else value


def _replaced(
    node: Any, above: tuple[str, str], keys: list[str], value: object, where: Location
) -> Any:
    """Copies along the path, because a YAML alias may share any node with another place.

    `above` has the keys of the node's parent and of the node.
    """
    parent, name = above
    if not keys:
        return value
    copy: LocatedList | LocatedDict
    if isinstance(node, list):
        key: Any = int(keys[0]) if re.fullmatch(r"[0-9]{1,9}", keys[0]) else len(node)
        if key >= len(node):
            message = f"{quoted(name)} is a list of {len(node)}. Pick an entry by number, from 0."
            raise InputError(message, where)
        copy, old = LocatedList(node), node[key]
    else:
        if not isinstance(node, Mapping):
            usual = _SHORTHANDS.get(name.lower(), "name")
            node = {} if node is None else {"uplink" if parent.lower() == "racks" else usual: node}
        key = _existing_key(node, keys[0], exact=name.lower() == "overrides")
        copy, old = LocatedDict(), node.get(key)
        copy.update(node)
    copy.file, copy.lines = getattr(node, "file", ""), dict(getattr(node, "lines", {}))
    copy[key] = _replaced(old, (name, keys[0]), keys[1:], value, where)
    if len(keys) == 1 or old is None:
        copy.lines[key] = where
    return copy


def _existing_key(node: Mapping[Any, Any], key: str, exact: bool) -> Any:
    if exact or key in node:
        return key
    return next((each for each in node if str(each).lower() == key.lower()), key)
