"""What was assumed in working a model out from its framework's config."""

from __future__ import annotations

from simulator.findings.finding import AboutName, Remark


class RankingConfig(Remark):
    text = (
        "The variables are worked out from the config, as Model Garden's ranking model builds "
        "them, with uniform ids. For the real names, order and ids, use `capture`."
    )


class DenseLayersLeftOut(AboutName):
    text = (
        "The dense layers are left out, because {name}. List them under `model.variables`, or "
        "use `capture`."
    )
