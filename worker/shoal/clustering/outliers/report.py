"""Outliers and their reasons, as users see them."""

from collections.abc import Mapping

from shoal.clustering.arrays import FloatRows, Floats
from shoal.clustering.features.layout import Layout
from shoal.clustering.model import Model
from shoal.clustering.outliers.reasons import KEPT_FOR
from shoal.clustering.outliers.state import AGE, FIRST_REASON, ROW, SCORE, TIME
from shoal.clustering.results import Outlier, Reason


def named_reasons(layout: Layout, texts: Mapping[float, str], numbers: Floats) -> list[Reason]:
    reasons = []
    for column, value, expected in numbers.reshape(-1, 3).tolist() if layout.names else ():
        if column in layout.categories:
            reasons.append(Reason(layout.name(int(column)), texts.get(value), texts.get(expected)))
        elif 0 <= column < layout.columns:
            reasons.append(Reason(layout.name(int(column)), value, expected))
    return reasons


def recent_outliers(model: Model) -> FloatRows:
    """The strangest first."""
    rows = model.norms.strangest[: model.norms.kept]
    rows = rows[model.clock.age - rows[:, AGE] <= KEPT_FOR]
    return rows[(-rows[:, SCORE]).argsort(kind="stable")]


def strangest(model: Model, layout: Layout, texts: Mapping[float, str]) -> list[Outlier]:
    return [
        Outlier(
            int(row[ROW]),
            timestamp=float(row[TIME]),
            score=float(row[SCORE]),
            reasons=named_reasons(layout, texts, row[FIRST_REASON:]),
        )
        for row in recent_outliers(model)
    ]
