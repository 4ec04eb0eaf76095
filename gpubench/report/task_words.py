"""What a report says and shows for each task."""

from typing import NamedTuple

from gpubench.report.phrases import MEANINGS, MEANINGS_FOR_MANY, rate
from gpubench.tasks.metrics import ERROR_RATES


class TaskWords(NamedTuple):
    models: str  # in the page's title
    labels: str
    spoilt: str  # what noise has done to a label
    noise_told: str  # to a reader with no training
    noise_method: str  # for the methods paragraph
    meanings: dict[str, str]  # of the metrics
    tabled: tuple[str, ...]  # metrics, beside the study's own
    charted: tuple[str, str, str, str]  # against noise; a chart of the models has the last three
    errors: tuple[str, ...]  # the metrics in the table of errors
    errors_caption: str
    guessing: str  # what it scores on the task's main metric
    too_weak: str  # why a model has no breakdown point
    splits: str = "stratified "  # what kind they are, before the noun
    interval: str = "a Clopper-Pearson"

    def noisy(self, noise: float) -> str:
        return f"{f'{rate(noise)} of training' if noise else 'no'} {self.labels} {self.spoilt}"

    @property
    def noise_axis(self) -> str:
        return f"Training {self.labels} {self.spoilt} (%)"


WORDS = {
    "binary": TaskWords(
        models="Classifiers on",
        labels="labels",
        spoilt="flipped",
        noise_told="Training labels were flipped on purpose; the share flipped is the noise rate.",
        noise_method="Each {label} was flipped independently, at rates of {rates}; test labels were never flipped.",
        meanings=MEANINGS,
        tabled=("balanced_accuracy", "tpr", "tnr", "auc"),
        charted=("accuracy", "balanced_accuracy", "tpr", "tnr"),
        errors=ERROR_RATES,
        errors_caption="Wrong calls: among all samples (the total error rate, TER), among negatives (the false "
        "positive rate, FPR) and among positives (the false negative rate, FNR), in %",
        guessing="50%",
        too_weak="TPR is under 20%",
    ),
    "multiclass": TaskWords(
        models="Classifiers on",
        labels="labels",
        spoilt="changed",
        noise_told="Some training samples were given another class's label on purpose; their share is the noise rate.",
        noise_method="Each training label was moved to another class, drawn uniformly, at rates of {rates}; test "
        "labels never were.",
        meanings=MEANINGS_FOR_MANY,
        tabled=("balanced_accuracy", "accuracy", "mcc", "auc"),
        charted=("accuracy", "balanced_accuracy", "mcc", "auc"),
        errors=("ter",),
        errors_caption="Wrong calls among all samples (the total error rate, TER), in %",
        guessing="that of guessing",
        too_weak="it is near guessing",
    ),
    "regression": TaskWords(
        models="Predicting",
        labels="values",
        spoilt="mixed up",
        noise_told="Some training samples were given another sample's value on purpose; their share is the noise rate.",
        noise_method="Each training sample was given another's value, at rates of {rates}; test samples never were.",
        meanings=MEANINGS,
        tabled=("pearson", "spearman", "rmse", "r2"),
        charted=("spearman", "pearson", "rmse", "r2"),
        errors=("rmse", "mae"),
        errors_caption=f"Errors in the trait's units: {MEANINGS['rmse']} (RMSE), and {MEANINGS['mae']} (MAE)",
        guessing="0",
        too_weak="the correlation is under 0.2",
        splits="",
        interval="a normal",
    ),
}
