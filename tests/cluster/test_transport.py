import tomllib
from pathlib import Path

from simulator.cluster import transport
from simulator.parsing.keys import keys_of


def test_each_default_is_a_key_and_says_how_it_was_measured():
    data = tomllib.loads(Path(transport.__file__).with_name("grpc.toml").read_text())
    source = {name: data.pop(name) for name in ("machine", "command")}
    del data["unit_times"], data["older"]
    bbr = data.pop("bbr")
    assert set(bbr) < set(data) <= set(keys_of(transport.Transport))
    for table in (*data.values(), *bbr.values()):
        assert set(source | table) - {"follows"} == {"value", "method", "machine", "command"}
