import numpy as np

from shoal.clustering.online.pool import MICRO_CLUSTER
from shoal.clustering.outliers.limits import set_limits


def limits(weights, vectors):
    micro, ones = np.zeros(2, MICRO_CLUSTER), np.ones(2)
    set_limits(micro, np.arange(2), np.array(weights), ones, 1.5 * ones, 0.0, np.inf, vectors)
    return micro["reach"].tolist(), micro["limit"].tolist()


def test_a_light_cluster_has_a_wider_limit_but_reaches_no_further_than_its_border():
    assert limits([40.0, 400.0], 1000) == ([1.5, 1.1], [2.0, 1.1])


def test_a_young_model_calls_nothing_an_outlier():
    assert limits([40.0, 400.0], 99)[1] == [np.inf, np.inf]
