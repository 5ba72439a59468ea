"""A config as YAML that loads back the same."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import yaml

_NO_WRAPPING = 1 << 30


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_config_dict(self, data: dict[Any, Any]) -> yaml.Node:
        """A variable takes one line, so that plans can be compared with diff and searched."""
        is_one_line = None  # left to the dumper
        if "packed" in data:  # a summary of ids, which takes tens of kilobytes
            is_one_line = False
        elif "name" in data and "shape" in data and "summary" not in data.get("lookup", ()):
            is_one_line = True
        return self.represent_mapping("tag:yaml.org,2002:map", data, is_one_line)


_Dumper.add_representer(dict, _Dumper.represent_config_dict)


def to_yaml(config: Mapping[str, Any]) -> str:
    """Keys keep their order, and a list or mapping of plain values takes one line."""
    return yaml.dump(
        dict(config),
        Dumper=_Dumper,
        sort_keys=False,
        default_flow_style=None,
        allow_unicode=True,
        width=_NO_WRAPPING,
    )
