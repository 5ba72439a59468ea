"""Small scenarios with every feature at once, for property tests."""

from hypothesis import assume
from hypothesis import strategies as st

import simulator
from strategies.registry import BUILT_IN
from tests.support.scenarios import fixed, ps, scenario, var

AWKWARD_NAMES = ["w", "W", "w_1", "w/part_0", "null", "~", "", " ", "010", "a: b", "loc:@w", "*"]
any_name = st.sampled_from(AWKWARD_NAMES) | st.text(max_size=6)
# `balanced` has the most ways to go wrong, so it gets half of the draws.
any_strategy = st.just("balanced") | st.sampled_from(list(BUILT_IN))


@st.composite
def variables(draw, names=None):
    made = []
    for index in range(draw(st.integers(1, 7))):
        shape = draw(st.lists(st.integers(1, 12), max_size=3))
        fields = {"trainable": st.booleans(), "dtype": st.sampled_from(["float16", "float64"])}
        rare = {"device": st.sampled_from([ps(0), ps(2), "/job:worker/task:1"])}
        if shape:
            lookup = {"zipf": st.floats(0, 2), "routing": st.sampled_from(["div", "mod"])}
            rare["lookup"] = st.fixed_dictionaries({"ids": st.integers(1, 99)}, optional=lookup)
            rare["partitioner"] = st.integers(1, 3).map(fixed) | st.sampled_from(["none", "auto"])
        if made:
            earlier = st.sampled_from([each["name"] for each in made])
            rare["colocate_with"] = st.lists(earlier, min_size=1, max_size=2)
        chosen = draw(st.lists(st.sampled_from(list(rare)), max_size=2))
        own = draw(st.fixed_dictionaries({key: rare[key] for key in chosen}, optional=fields))
        made.append(var(f"v{index}" if names is None else draw(names), *shape, **own))
    return made


@st.composite
def placements(draw, model=None, names=None):
    settings = {
        "rules": draw(st.sampled_from(["v1", "v2"])),
        "partitioner": draw(st.sampled_from([None, "auto", "none", fixed(2)])),
    }
    hardware = {
        "network": st.just("1 Gbit/s"),
        "memory": st.integers(100, 20_000).map("{} B".format),
    }
    case = scenario(
        model or draw(variables(names)),
        ps=draw(st.integers(3, 5)),
        placement=settings,
        hardware={"default": draw(st.fixed_dictionaries({}, optional=hardware))},
        workload={"optimizer": draw(st.sampled_from(["adam", "momentum", None]))},
    )
    try:
        return simulator.place(case, draw(any_strategy))
    except simulator.InputError as error:
        assume("colocated with both" not in str(error))
        raise
