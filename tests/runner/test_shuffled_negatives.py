"""A model that learnt from shuffled negatives is also scored on real ones, and those come first."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import gpubench
from tests.support import frame

RNG = np.random.default_rng(0)
LABELS = np.arange(400) < 200
# Both classes have one strong correlation, which shuffling destroys. Only the last feature tells them apart.
VALUES = np.column_stack(
    [RNG.normal(size=(400, 1)) + RNG.normal(0, 0.3, (400, 7)), RNG.normal(size=400) + 1.5 * LABELS]
)
STUDY = {"models": "svm-radial,naive-bayes", "set": "svm-radial.relative_gamma=1", "repeats": 4}


def test_real_negatives_lead_the_findings_and_predict(run, capsys):
    results = run(VALUES, LABELS, negatives="colshuf,given", **STUDY)
    made = results.summary.query("negatives == 'colshuf' and model == 'svm-radial'").iloc[0]
    assert made["real_tnr_mean"] < 0.4 < 0.85 < made["tnr_mean"]
    assert results.rows.query("negatives == 'given'")["real_tnr"].isna().all()
    found = dict(results.findings)
    assert results.findings[0].topic == "Recommendation (given)"
    assert (
        f"svm-radial clears {made['tnr_mean']:.1%} of those and {made['real_tnr_mean']:.1%} of real"
        in found["Shuffled negatives"]
    )
    assert "Negative set, easiest to hardest" in found["Levels in order"]
    pd.testing.assert_frame_equal(*(gpubench.predict(results, VALUES, negatives=own) for own in (None, "given")))
    assert "shuffled" not in capsys.readouterr().err
    gpubench.predict(results, VALUES, negatives="colshuf", model="svm-radial")
    assert f"called {1 - made['real_tnr_mean']:.0%} of real negatives positive" in capsys.readouterr().err


def test_with_shuffled_negatives_alone_that_is_said_first(run, tmp_path):
    frame(VALUES[LABELS]).to_csv(tmp_path / "positives.csv", index=False)
    topic, text = run(positives=[tmp_path / "positives.csv"], negatives="colshuf", **STUDY).findings[0]
    assert (topic, "No model was scored on real negatives" in text) == ("Shuffled negatives", True)


def test_the_real_tnr_is_that_of_the_fitted_model_and_moves_no_other_result(run, tmp_path):
    """With fewer real negatives than a test part holds, every one of them is scored."""
    seen = []

    class Spy(KNeighborsClassifier):
        def fit(self, X, y):
            seen.append(super().fit(X, y))
            return self

    for name, rows in (("positives", slice(200)), ("real", slice(200, 240))):
        frame(VALUES).iloc[rows].to_csv(tmp_path / f"{name}.csv", index=False)
    study = {"positives": [tmp_path / "positives.csv"], "models": {"spy": Spy()}, "repeats": 1, "threads": 1}
    alone = run(negatives="colshuf", **study)
    both = run(negatives=[tmp_path / "real.csv", "colshuf"], **study)
    assert both.rows["real_tnr"].iloc[1] == pytest.approx(1 - seen[0].predict(VALUES[200:240]).mean())
    pd.testing.assert_frame_equal(
        both.predictions.query("negatives == 'colshuf'").reset_index(drop=True), alone.predictions
    )
