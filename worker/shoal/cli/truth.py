"""`shoal replay --truth`: compares assignments with a column of the file, and says the result."""

import msgspec

from shoal.clustering.results import OUTLIER_THRESHOLD
from shoal.formats.files import Block
from shoal.formats.files.truth import true_labels
from shoal.formats.messages import Assignment
from shoal.pipeline.agreement import Agreement, Detection
from shoal.view.text import counted


class TruthReport:
    def __init__(self, column: str) -> None:
        self._column = column
        self._agreement = Agreement()
        self._decoder = msgspec.json.Decoder(Assignment)

    def add(self, block: Block, assignments: list[bytes]) -> None:
        labels, first_offset = true_labels(block, self._column), block[0].offset()
        for each in map(self._decoder.decode, assignments):
            label = labels[each.offset - first_offset]
            self._agreement.add(label, each.cluster, each.outlier_score)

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
