"""Signs that a model is not working, each with the setting to try."""

from shoal.clustering.describe import noise_share
from shoal.clustering.model import Model
from shoal.clustering.results import Diagnosis

SETTLED = 1000  # vectors


def diagnose(model: Model) -> Diagnosis | None:
    if model.status["vectors"][0] >= SETTLED and noise_share(model) > 0.9:
        return Diagnosis(
            "all_noise", "nearly every vector is noise; try a longer clustering.horizon"
        )
    return None
