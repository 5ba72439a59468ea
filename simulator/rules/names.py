"""The names that a TensorFlow graph gives to ops."""

from __future__ import annotations


class UniqueNames:
    """`Graph.unique_name`: a name that is taken, in any letter case, gets `_1`, `_2` and so on.

    >>> names = UniqueNames()
    >>> [names.take(name) for name in ("w", "w", "W", "w_1")]
    ['w', 'w_1', 'W_2', 'w_1_1']
    """

    def __init__(self) -> None:
        self._uses: dict[str, int] = {}

    def take(self, name: str) -> str:
        key = name.lower()
        uses = self._uses.get(key, 0)
        self._uses[key] = uses + 1
        if uses == 0:
            return name
        while f"{key}_{uses}" in self._uses:
            uses += 1
        # Resuming from here keeps many repeats of one name linear.
        self._uses[key] = uses + 1
        self._uses[f"{key}_{uses}"] = 1
        return f"{name}_{uses}"
