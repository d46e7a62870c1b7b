import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from shoal.clustering import maintenance
from shoal.clustering.compiler.cache import sources
from shoal.clustering.online import learning
from shoal.clustering.online.clock import new_clock

PROGRAM = """
import json, sys, numpy as np
from shoal import Clusterer, GroupedClusterer
from shoal.clustering.merge.merger import Merger
from shoal.clustering.merge.summary import Summary
from tests.clustering.streams import ALGORITHMS, labelled, spaced
results = []
for algorithm in ALGORITHMS:
    rows = np.ma.masked_array(np.exp(4 * labelled(spaced(3, 5, 0.6), 200, 0.01)[0]).round(1))
    rows[::9, 1] = np.ma.masked
    model = Clusterer(algorithm=algorithm, capacity=20, radius=0.3, features={0: "log"})
    model = Clusterer.from_bytes(model.partial_fit(rows).to_bytes())
    model.settle()
    merger = Merger()
    merger.merge({0: Summary.from_bytes(model.to_bytes())})
    results += [each.predict(rows[:40]).tolist() for each in (model, merger)]
fleet = GroupedClusterer().partial_fit(rows[:130], np.arange(130) // 5 % 2)
results.append(GroupedClusterer.from_bytes(fleet.to_bytes()).predict(rows[:40], [1] * 40).tolist())
json.dump(results, sys.stdout)
"""


def test_the_core_gives_the_same_labels_without_the_compiler():
    compiled, interpreted = (
        json.loads(
            subprocess.check_output(
                [sys.executable, "-W", "ignore", "-c", PROGRAM],
                env=os.environ | {"NUMBA_DISABLE_JIT": off},
            )
        )
        for off in "01"
    )
    assert len(set(compiled[0])) == 3
    assert interpreted == compiled


def test_the_loop_is_compiled_again_after_an_edit_to_what_it_calls_and_not_to_the_grouping():
    def folders(module):
        return {file.parent.name for file in sources(Path(module.__file__))}

    assert {"simd", "search", "features"} <= folders(learning)
    assert "grouping" in folders(maintenance) - folders(learning)


def test_a_struct_refuses_an_array_that_compiled_code_would_misread():
    for wrong in np.zeros(8, np.float32), np.zeros((2, 4)), np.zeros(16)[::2]:
        with pytest.raises(TypeError, match="stamps"):
            new_clock().stamps = wrong
