"""Google Cloud's machine types.

From Compute Engine's "Machine families resource and comparison guide", and AI Platform Training's
"Specifying machine types or scale tiers". Their GB is a GiB: the API gives the 52 GB of an
n1-highmem-8 as `memoryMb: 53248`.
"""

from __future__ import annotations

import re

from simulator.cluster.hardware import Hardware

_GIB_PER_CORE: dict[str, dict[str, float]] = {
    "n1": {"standard": 3.75, "highmem": 6.5, "highcpu": 0.9},
    "e2|n2|n2d": {"standard": 4, "highmem": 8, "highcpu": 1},
    "c2d|c3|c3d|n4": {"standard": 4, "highmem": 8, "highcpu": 2},
    "c2|g2|t2d": {"standard": 4},
    "m1|n1": {"ultramem": 961 / 40, "megamem": 1433.6 / 96},
}
_CORES_AND_GIB_PER_GPU = {
    "a2-highgpu": (12, 85),
    "a2-megagpu": (6, 85),
    "a2-ultragpu": (12, 170),
    "a3-highgpu": (26, 234),
    "a3-megagpu": (26, 234),
    "a3-ultragpu": (28, 369),
}
_G2_GPUS = {24: 2, 48: 4, 96: 8}
_LEGACY = {
    "standard": ("n1-standard-4", None),
    "large_model": ("n1-highmem-8", None),
    "complex_model_s": ("n1-highcpu-8", None),
    "complex_model_m": ("n1-highcpu-16", None),
    "complex_model_l": ("n1-highcpu-32", None),
    "standard_(gpu|p100|v100)": ("n1-standard-8", 1),
    "large_model_v100": ("n1-highmem-8", 1),
    "complex_model_m_(gpu|p100|v100)": ("n1-standard-16", 4),
    "complex_model_l_(gpu|v100)": ("n1-standard-32", 8),
}
SCALE_TIERS = {
    "BASIC": {"master": (1, "standard")},
    "BASIC_GPU": {"master": (1, "standard_gpu")},
    "STANDARD_1": {
        "master": (1, "complex_model_s"),
        "worker": (4, "complex_model_s"),
        "ps": (3, "standard"),
    },
    "PREMIUM_1": {
        "master": (1, "complex_model_m"),
        "worker": (19, "complex_model_m"),
        "ps": (11, "large_model"),
    },
}
"""Each job's count and machine type."""


def machine(name: str) -> Hardware | None:
    """Returns its cores, memory and built-in GPUs; None if the type is not known."""
    name = name.strip().lower()
    name, gpus = next((m for old, m in _LEGACY.items() if re.fullmatch(old, name)), (name, None))
    if found := re.fullmatch(r"(?:\w+-)?custom-([1-9]\d{0,2})-([1-9]\d{2,7})(?:-ext)?", name):
        return Hardware(cores=int(found[1]), memory_bytes=int(found[2]) << 20)
    if not (found := re.fullmatch(r"(\w+)-(\w+)-([1-9]\d{0,2})(g?)", name)):
        return None
    series, kind, count = found[1], found[2], int(found[3])
    if found[4]:
        cores, gib = _CORES_AND_GIB_PER_GPU.get(f"{series}-{kind}", (0, 0.0))
        gpus = count
    else:
        cores = 1
        gib = max(it.get(kind, 0) * (series in key.split("|")) for key, it in _GIB_PER_CORE.items())
        gpus = _G2_GPUS.get(count, 1) if series == "g2" else gpus
    memory_bytes = round(count * gib * 1024) << 20
    return (
        Hardware(cores=count * cores, memory_bytes=memory_bytes, accelerators=gpus) if gib else None
    )
