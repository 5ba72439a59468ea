from simulator.report.views.calibration import calibration_text as render  # MOVED  # noqa: F401
