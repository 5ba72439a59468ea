import pytest

from simulator.engines.actors.connection import connection


@pytest.fixture(scope="package", autouse=True)
def _one_ray_for_these_tests():
    yield
    connection.stop_embedded()
