"""Array comparison that tells -0.0 from 0.0."""

import ml_dtypes
import numpy as np


def assert_same_values(actual, expected, ulps=0):
    assert isinstance(actual, np.ndarray)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if "float" not in expected.dtype.name:
        np.testing.assert_array_equal(actual, expected)
        return
    limits = ml_dtypes.finfo(expected.dtype)
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    rtol, atol = ulps * float(limits.eps), ulps * float(limits.smallest_subnormal)
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol)
    np.testing.assert_array_equal(
        np.signbit(actual[expected == 0]), np.signbit(expected[expected == 0])
    )
