"""The rows that Keras's `Hashing` layer gives, for many texts at once and without TensorFlow.

With no salt, the layer takes FarmHash's Fingerprint64 of the text, and of a number's decimal
digits. That function is frozen. The names here follow its description, which has a case for each
range of lengths.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Words = NDArray[Any]
Fetch = Callable[[Any], Words]
"""The eight bytes at an offset in each text."""

_K0, _K1, _K2 = np.array([0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F], np.uint64)


def fingerprints(data: NDArray[np.uint8], offsets: NDArray[Any]) -> NDArray[np.uint64]:
    """Of each text `data[offsets[i]:offsets[i + 1]]`."""
    padded = np.concatenate([data, np.zeros(8, np.uint8)])
    words: Words = np.ndarray(len(data) + 1, "<u8", padded, strides=(1,))
    lengths = np.diff(offsets)
    cases = np.searchsorted([0, 3, 7, 16, 32, 64], lengths) + np.maximum(lengths - 65, 0) // 64
    hashes = np.full(len(lengths), _K2)
    for case in np.flatnonzero(np.bincount(cases)[1:]).tolist():
        chosen = np.flatnonzero(cases == case + 1)
        fetch = _fetcher(words, offsets[chosen].astype(np.uint64))
        hashes[chosen] = _CASES[min(case, 5)](fetch, lengths[chosen].astype(np.uint64))
    return hashes


def _fetcher(words: Words, starts: Words) -> Fetch:
    return lambda offset: words[(starts + offset).view(np.int64)]


def _rotate(value: Words, bits: int) -> Words:
    return value >> bits | value << 64 - bits


def _shift_mix(value: Words) -> Any:
    return value ^ value >> 47


def _mix(u: Words, v: Words, mul: Words) -> Any:
    return _shift_mix((v ^ _shift_mix((u ^ v) * mul)) * mul) * mul


def _up_to_3(fetch: Fetch, length: Words) -> Any:
    a, b, c = (fetch(offset) & 0xFF for offset in (0, length >> 1, length - 1))
    return _shift_mix((a + (b << 8)) * _K2 ^ (length + (c << 2)) * _K0) * _K2


def _up_to_7(fetch: Fetch, length: Words) -> Any:
    a, b = (fetch(offset) & 0xFFFFFFFF for offset in (0, length - 4))
    return _mix(length + (a << 3), b, _K2 + length * 2)


def _up_to_16(fetch: Fetch, length: Words) -> Any:
    mul, a, b = _K2 + length * 2, fetch(0) + _K2, fetch(length - 8)
    return _mix(_rotate(b, 37) * mul + a, (_rotate(a, 25) + b) * mul, mul)


def _ends(fetch: Fetch, length: Words, a: Words) -> tuple[Words, Words]:
    mul = _K2 + length * 2
    b, c, d = fetch(8), fetch(length - 8) * mul, fetch(length - 16) * _K2
    y = _rotate(a + b, 43) + _rotate(c, 30) + d
    return y, _mix(y, a + _rotate(b + _K2, 18) + c, mul)


def _up_to_32(fetch: Fetch, length: Words) -> Any:
    return _ends(fetch, length, fetch(0) * _K1)[1]


def _up_to_64(fetch: Fetch, length: Words) -> Any:
    mul, a = _K2 + length * 2, fetch(0) * _K2
    y, z = _ends(fetch, length, a)
    e, f = fetch(16) * mul, fetch(24)
    g, h = (y + fetch(length - 32)) * mul, (z + fetch(length - 24)) * mul
    return _mix(_rotate(e + f, 43) + _rotate(g, 30) + h, e + _rotate(f + a, 18) + g, mul)


def _longer(fetch: Fetch, length: Words) -> Any:
    """For texts with the same number of 64-byte blocks. The last block overlaps the one before."""

    def half_block(at: Any, a: Words, b: Words) -> tuple[Words, Words]:
        first, last = a + fetch(at), fetch(at + 24)
        total = first + fetch(at + 8) + fetch(at + 16)
        return total + last, _rotate(b + first + last, 21) + _rotate(total, 44) + first

    seed = np.full_like(length, 81)
    x, y = seed * _K2 + fetch(0), seed * _K1 + 113
    z = _shift_mix(y * _K2 + 113) * _K2
    v0 = v1 = w0 = w1 = np.zeros_like(length)
    mul, weight = np.full_like(length, _K1), 1
    offsets: list[Any] = [*range(0, (int(length[0]) - 1) // 64 * 64, 64), length - 64]
    for at in offsets:
        if at is offsets[-1]:
            mul, weight = _K1 + ((z & 0xFF) << 1), 9
            w0 = w0 + (length - 1 & 63)
            v0 = v0 + w0
            w0 = w0 + v0
        x = _rotate(x + y + v0 + fetch(at + 8), 37) * mul ^ w1 * weight
        y = _rotate(y + v1 + fetch(at + 48), 42) * mul + v0 * weight + fetch(at + 40)
        z = _rotate(z + w0, 33) * mul
        v0, v1 = half_block(at, v1 * mul, x + w0)
        w0, w1 = half_block(at + 32, z + w1, y + fetch(at + 16))
        x, z = z, x
    return _mix(_mix(v0, w0, mul) + _shift_mix(y) * _K0 + z, _mix(v1, w1, mul) + x, mul)


_CASES = (_up_to_3, _up_to_7, _up_to_16, _up_to_32, _up_to_64, _longer)
