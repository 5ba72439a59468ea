from simulator.engines.result import step_of as describe_step  # noqa: F401  # MOVED
