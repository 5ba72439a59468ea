from simulator.report.views.studies import sizing_view as render  # MOVED  # noqa: F401
