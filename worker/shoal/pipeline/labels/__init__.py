"""Labels from `input.text`: the words that set a cluster's texts apart from the others'."""

from shoal.pipeline.labels.texts import ClusterTexts

__all__ = ["ClusterTexts"]
