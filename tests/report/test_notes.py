"""The findings and the cautions say what is so, and only then."""

import pytest

from gpubench.report.phrases import simulated_note
from tests.report.made_up import failing, rows_of

TPR = {"weak": 0.5, "best": 0.9, "close": 0.89}


def said(notes):
    return dict(notes)


def test_the_leader_its_rivals_and_its_breakdown(with_rows):
    def tpr(cell):
        return (
            0.2
            if cell.noise and cell.model == "best"
            else TPR[cell.model] + 0.02 * (-1) ** cell.repeat * (cell.model == "close")
        )

    found = said(with_rows(rows_of(tpr, model=list(TPR), noise=[0.2, 0], exact=True)).findings)
    assert "no labels flipped, best has the highest balanced accuracy, 90.0%" in found["Which model"]
    assert found["How sure"] == (
        "best is significantly better than weak. These splits do not show that best is better than close."
    )
    assert "TPR of best goes from 90.0% to 20.0%" in found["What noise costs"]
    assert "close scores highest, at 89.5%" in found["What noise costs"]
    assert "from 20% noise for best." in found["Breakdown"]


def test_a_model_gains_nothing_by_failing_on_the_hard_data(with_rows):
    def tpr(cell):
        return (0.1 if cell.dataset == "u" else 0.8) + 0.04 * (cell.model == "steady")

    rows = rows_of(tpr, dataset=list("uvwxyz"), model=["quitter", "steady"], exact=True)
    found = said(with_rows(failing(rows, rows.eval("model == 'quitter' and dataset == 'u'"))).findings)
    assert "steady has the highest balanced accuracy, 87.0%, as the mean of 5 " in found["Which model"]


def test_remedies_that_help_hurt_and_do_nothing(with_rows):
    tprs = {"none": 0.6, "threshold": 0.9, "class-weights": 0.2, "clean": 0.6}
    found = said(with_rows(rows_of(lambda cell: tprs[cell.remedy], remedy=list(tprs), exact=True)).findings)
    assert "helped significantly in 1 of 1 comparison (a)" in found["Remedy threshold"]
    assert "+15.0 points" in found["Remedy threshold"]
    assert "hurt significantly" in found["Remedy class-weights"]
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
        (rows_of().assign(edge=["C,gamma", "C"] + 8 * [None]), "Winners on a grid's edge", "C of a in 2 of 10 fits"),
        (rows_of().assign(status=["unconverged"] + 9 * ["ok"]), "Unconverged fits", "1 of 10 fits of a"),
        (failing(rows_of(), [0, 1]), "Failed fits", "it broke"),
    ],
)
def test_each_doubt_is_raised(with_rows, rows, topic, words):
    assert words in said(with_rows(rows).distrust)[topic]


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
