"""The findings and the cautions say what is so, and only then."""

import pandas as pd
import pytest

from gpubench.report.phrases import simulated_note
from gpubench.stats.intervals import FACTORS
from tests.report.made_up import failing, rows_of, small_study
from tests.support import frame, genotypes

TPR = {"weak": 0.5, "fragile": 0.9, "close": 0.89}


def said(notes):
    return dict(notes)


def test_the_recommendation_covers_clean_and_noisy_labels(with_rows):
    def tpr(cell):
        return 0.2 if cell.noise and cell.model == "fragile" else TPR[cell.model]

    found = said(with_rows(rows_of(tpr, model=list(TPR), noise=[0.2, 0], exact=True)).findings)
    assert found["Recommendation"].startswith("Use close. With no labels flipped, it finds 89.0% of ")
    assert (
        "0.5 points behind the best, fragile. With 20% of training labels flipped, that is 89.5%, 19.5 points ahead"
        in found["Recommendation"]
    )
    assert found["How the models compare"].endswith(
        "It is clearly ahead of weak (20.0 points). Chance could explain its lead over close (0.5 points)."
    )
    assert "weak and close: holds up to 20% noise. fragile: breaks by 20% noise." in found["Breakdown"]


def test_a_model_at_77_percent_of_its_clean_tpr_is_not_said_to_hold(with_rows):
    rows = rows_of(lambda cell: 0.6 * (0.77 if cell.noise else 1), noise=[0, 0.2], sizes=(30, 270))
    assert said(with_rows(rows).findings)["Breakdown"].endswith("a: the data cannot tell.")


@pytest.mark.parametrize("splits", [1, 10])
def test_among_guesses_there_is_no_winner(with_rows, splits):
    rows = rows_of(lambda _: 0.5, lambda _: 0.5, model=list("abcdefgh"), noise=[0, 0.1], splits=splits)
    found = said(with_rows(rows).findings)
    assert list(found) == ["Recommendation", "Which question this answers"]
    assert found["Recommendation"].startswith("No model does clearly better than guessing")


def test_classes_are_called_what_the_data_calls_them(tmp_path):
    calls, _ = genotypes()
    results = small_study(tmp_path, frame(calls), label=None, carriers_of="m3")
    assert "% of carriers of m3 " in results.findings[0].text
    assert "% of non-carriers " in results.findings[0].text


def test_a_model_gains_nothing_by_failing_on_the_hard_data(with_rows):
    def tpr(cell):
        return (0.1 if cell.dataset == "u" else 0.8) + 0.04 * (cell.model == "steady")

    rows = rows_of(tpr, dataset=list("uvwxyz"), model=["quitter", "steady"], exact=True)
    found = said(with_rows(failing(rows, rows.eval("model == 'quitter' and dataset == 'u'"))).findings)
    assert found["Recommendation"].startswith("Use steady.")
    assert "as the mean of 5 combinations" in found["Recommendation"]


def test_remedies_that_help_hurt_and_do_nothing(with_rows):
    tprs = {"none": 0.6, "threshold": 0.9, "class-weights": 0.2, "clean": 0.6}
    rows = rows_of(
        lambda cell: tprs[cell.remedy],
        lambda cell: 0.9 if cell.remedy == "threshold" else 0.99,
        remedy=list(tprs),
        noise=[0.1],
        exact=True,
    )
    found = said(with_rows(rows).findings)
    assert "clearly helped in 1 of 1 comparison (a)" in found["Remedy threshold"]
    assert "10% of training labels flipped, where balanced accuracy rises by 10.5 points" in found["Remedy threshold"]
    assert found["Remedy threshold"].endswith("against 1.0%: 10 times as many.")
    assert "clearly hurt" in found["Remedy class-weights"]
    assert "do not show" in found["Remedy clean"]


def test_sound_results_raise_no_doubt(with_rows):
    assert with_rows(rows_of(model=list("ab"))).distrust == []


@pytest.mark.parametrize(
    ("rows", "topic", "words"),
    [
        (rows_of(lambda _: 0.02, lambda _: 1, sizes=(40, 960)), "Accuracy at the majority share", "96.0%"),
        (rows_of(lambda _: 0.3, lambda _: 0.4, exact=True), "Below chance", "35.0%"),
        (rows_of(sizes=(8, 8), exact=True), "Very few test positives", "as few as 8 "),
        (rows_of(splits=1), "One split", "no interval"),
        (rows_of().assign(status=["unconverged"] + 9 * ["ok"]), "Unconverged fits", "1 of 10 fits of a"),
        (failing(rows_of(), [0, 1]), "Failed fits", "it broke"),
    ],
)
def test_each_doubt_is_raised(with_rows, rows, topic, words):
    assert words in said(with_rows(rows).distrust)[topic]


@pytest.mark.parametrize(
    ("merits", "words"),
    [
        ((0.70, 0.75, 0.80), "a still gains 5.0 points at its largest mtry, 9,"),
        ((0.80, 0.75, 0.70), "at its smallest mtry, 2,"),
        ((0.70, 0.90, 0.92), None),  # levelling off
        ((0.800, 0.802, 0.804), None),
    ],
)
def test_a_wider_grid_is_advised_only_where_accuracy_still_climbs(with_rows, merits, words):
    results = with_rows(rows_of().assign(edge="mtry"))
    tried = pd.DataFrame({"params": [f'{{"mtry": {own}}}' for own in (2, 4, 9)], "balanced_accuracy": merits})
    results.tuning = results.rows[[*FACTORS, "repeat", "fold"]].merge(tried, "cross")
    advice = said(results.distrust).get("A wider grid may do better")
    assert words in advice if words else advice is None


@pytest.mark.parametrize("splits", [1, 10])
def test_guessing_is_not_called_below_chance(with_rows, splits):
    def tpr(cell):
        return 0.47 + 0.05 * (-1) ** cell.repeat

    doubts = said(with_rows(rows_of(tpr, lambda _: 0.5, splits=splits, exact=True)).distrust)
    assert "Below chance" not in doubts
    assert "Accuracy at the majority share" in doubts


def test_a_feature_that_separates_the_classes_is_named(hostile):
    assert said(hostile[0].distrust)["One feature nearly separates the classes"].startswith("<img src=x")


@pytest.mark.parametrize(
    ("positives", "note"),
    [
        ({"real": ["/simulated/real.fa"]}, ""),
        ({"a": ["/data/Simulated-a.fa"]}, "Simulated data"),
        ({"simulated-a": ["a.fa"], "real": ["real.fa"]}, "Includes simulated data: simulated-a"),
    ],
)
def test_simulated_data_is_called_so(positives, note):
    study = {"datasets": {}, "positives": positives, "negatives": {"colshuf": ["colshuf"]}}
    inputs = [{"dataset": name, "negatives": "colshuf"} for name in positives]
    assert simulated_note({"study": study, "inputs": inputs}) == note
