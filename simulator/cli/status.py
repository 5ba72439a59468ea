from simulator.cli.streams import ExitStatus as ExitStatus  # MOVED
