"""The actor engine: a placement trained on Ray actors, with its load counted."""

import logging

# As it is imported in a notebook, Ray would ask for ipywidgets, which nothing here uses.
logging.getLogger("ray.widgets.util").setLevel(logging.WARNING)
