"""`shoal replay --truth`: compares assignments with a column of the file, and says the result."""

from shoal.clustering.results import NOISE, OUTLIER_THRESHOLD
from shoal.formats.files import Block
from shoal.formats.files.truth import true_labels
from shoal.pipeline.agreement import Agreement, Detection
from shoal.pipeline.replay import Labelled
from shoal.view.text import counted


class TruthReport:
    def __init__(self, column: str) -> None:
        self._column = column
        self._agreement = Agreement()

    def add(self, block: Block, labelled: Labelled) -> None:
        labels = true_labels(block, self._column)
        columns = labelled.batch.sources, labelled.clusters, labelled.scores
        for position, cluster, score in zip(*(column.tolist() for column in columns), strict=True):
            self._agreement.add(labels[position], None if cluster == NOISE else cluster, score)

    def lines(self) -> list[str]:
        agreement, title = self._agreement, f"agreement with {self._column}"
        rows, classes = agreement.classes.total(), len(agreement.classes)
        if not rows:
            return [f"{title}: unknown, as none of the rows that were clustered has a value there"]
        lines = [
            f"{title}, over {counted(rows, 'row')}:",
            f"  ARI {agreement.adjusted_rand_index():.3f} "
            f"({classes:,} {'class' if classes == 1 else 'classes'}; "
            f"{counted(agreement.noise, 'row')} of noise)",
        ]
        if detection := agreement.detection():
            lines += _detection_lines(detection)
        if agreement.unlabelled:
            lines.append(f"  left out: {counted(agreement.unlabelled, 'row')} with no value there")
        return lines


def _detection_lines(detection: Detection) -> list[str]:
    found, alarm = detection.found, f"a score above {OUTLIER_THRESHOLD:g}"
    return [
        f"  precision {_measure(detection.precision)} "
        f"(marked 1: {found:,} of {counted(detection.outliers, 'row')} with {alarm})",
        f"  recall {_measure(detection.recall)} "
        f"({alarm}: {found:,} of {counted(detection.anomalies, 'row')} marked 1)",
        f"  AUC {_measure(detection.auc)} (ROC, of the outlier score)",
    ]


def _measure(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"
