import resource
import signal

import numba
import pytest

from simulator.kernels.numba_cache import cached_njit


def double(x):
    return 2 * x


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def loads_from_the_cache():
    plain = numba.njit(cache=True)(double)
    return plain(4) == 8 and sum(plain.stats.cache_hits.values()) == 1


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: bytes(len(data))]
)
def test_a_damaged_cache_is_replaced(folder, suffix, damage):
    assert cached_njit(double)(4) == 8
    [path] = folder.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert cached_njit(double)(4) == 8
    assert loads_from_the_cache()


def test_a_full_disk_costs_only_the_cache(folder):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        doubled = cached_njit(double)(4)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert doubled == 8
    assert not list(folder.rglob("*.nbc"))


def test_an_error_in_the_function_is_not_hidden(folder):
    with pytest.raises(numba.TypingError):
        cached_njit(double)(None)
