"""Generated readings, and what a model makes of them."""

import numpy as np

from shoal import Clusterer
from tests.clustering.streams import agreement, labelled


def room(count=3000, seed=0):
    """Three states of a room: temperature, humidity and pressure."""
    centers = np.array([[19, 35, 998], [24, 62, 1008], [30, 48, 1021]]) / [0.4, 1.2, 0.9]
    rows, labels = labelled(centers, count, 1.0, seed=seed)
    return (rows * [0.4, 1.2, 0.9]).round(2), labels


def settled(rows, **settings):
    model = Clusterer(**settings).partial_fit(rows)
    model.settle()
    return model


def found(rows, labels, **settings):
    """The number of clusters, and whether they are the right ones. The label -1 is not judged."""
    model, judged = settled(rows, **settings), labels >= 0
    score = agreement(labels[judged], model.predict(rows)[judged])
    return len(model.snapshot().clusters), bool(score > 0.95)


def kinds_of(model):
    return [use.kind for use in model.features()]
