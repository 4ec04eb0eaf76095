"""What a report says and shows for each task."""

from typing import NamedTuple

from gpubench.report.phrases import rate


class TaskWords(NamedTuple):
    models: str  # in the page's title
    labels: str
    spoilt: str  # what noise has done to a label
    tabled: tuple[str, ...]  # metrics, beside the study's own
    charted: tuple[str, str, str, str]  # against noise; a chart of the models has the last three

    def noisy(self, noise: float) -> str:
        return f"{f'{rate(noise)} of training' if noise else 'no'} {self.labels} {self.spoilt}"

    @property
    def noise_axis(self) -> str:
        return f"Training {self.labels} {self.spoilt} (%)"


WORDS = {
    "binary": TaskWords(
        "Classifiers on",
        "labels",
        "flipped",
        ("balanced_accuracy", "tpr", "tnr", "auc"),
        ("accuracy", "balanced_accuracy", "tpr", "tnr"),
    ),
    "multiclass": TaskWords(
        "Classifiers on",
        "labels",
        "changed",
        ("balanced_accuracy", "accuracy", "mcc", "auc"),
        ("accuracy", "balanced_accuracy", "mcc", "auc"),
    ),
    "regression": TaskWords(
        "Predicting", "values", "mixed up", ("pearson", "spearman", "rmse", "r2"), ("spearman", "pearson", "rmse", "r2")
    ),
}
