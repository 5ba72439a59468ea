from simulator.cli.streams import status_line as status_line  # MOVED
