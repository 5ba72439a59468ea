from simulator.report.views.result import result_view as render  # MOVED  # noqa: F401
