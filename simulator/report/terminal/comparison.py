from simulator.report.views.studies import comparison_view as render  # MOVED  # noqa: F401
