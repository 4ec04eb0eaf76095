"""Every shape of study gets the figures that it can support, and no others."""

import re

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.naive_bayes import GaussianNB

from gpubench import Results
from gpubench._utils.spreadsheet import write_csv
from gpubench.report.figures.canvas import Chart
from gpubench.report.page import render_page
from gpubench.report.painters import Painters
from gpubench.report.study_tables import combination_table
from gpubench.store.folder import OUR_FILE
from tests.report.made_up import failing, rows_of, small_study

ALWAYS, FACTORS = {"models", "time-by-model"}, {"rank-sums", "box-plots", "variance-shares"}
NOISY = rows_of(model=list("abc"), noise=[0, 0.1, 0.2], splits=3)
MANY = rows_of(
    dataset=list("uvw"), negatives=list("xy"), noise=[0, 0.1], remedy=["none", "clean"], model=list("ab"), splits=2
)
SHAPES = {
    "one result": (rows_of(splits=1), ALWAYS),
    "one split": (NOISY.query("repeat == 1"), ALWAYS | FACTORS | {"noise"}),
    "one model, never clean": (rows_of(noise=[0.1, 0.2]), ALWAYS | {"noise", "box-plots"}),
    "40 models": (rows_of(model=[f"C={c}" for c in range(40)], noise=[0, 0.1], splits=2), ALWAYS | FACTORS | {"noise"}),
    "failed cells": (
        failing(NOISY, NOISY.eval("model == 'a' or (model == 'b' and noise != 0.1)")),
        ALWAYS | FACTORS | {"noise"},
    ),
    "all failed": (failing(NOISY, NOISY.index), set()),
    "many factors": (MANY, FACTORS | {"time-by-model", "noise", "remedies", "best-model"}),
}


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    """Figures are built but not rendered, which is most of their cost. The tests of files render them."""
    monkeypatch.setattr(Chart, "saved_as", lambda chart, *kinds: [b""] * len(kinds))


def page_of(results):
    html, images = render_page(results, results.findings, results.distrust, Painters(1))
    charts = [own.name for own in images]
    words = BeautifulSoup(html, "html.parser").body.get_text(" ")
    assert not re.findall(r"\b(?:nan|None|inf)\b|<NA>", words)
    assert all(OUR_FILE.fullmatch(f"figures/{name}.svg") for name in charts)
    return words, set(charts)


@pytest.mark.parametrize("shape", SHAPES)
def test_made_up_shapes(with_rows, shape):
    rows, expected = SHAPES[shape]
    assert set(page_of(with_rows(rows))[1]) == expected


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 10**6))
def test_any_mix_of_factors_and_failures_gets_a_page(with_rows, seed):
    rng = np.random.default_rng(seed)
    options = {"dataset": list("uvw"), "negatives": list("xy"), "noise": [0, 0.1], "model": list("abc")}
    options["remedy"] = ["none", "clean"]
    levels = {name: rng.permutation(own)[: rng.integers(len(own)) + 1].tolist() for name, own in options.items()}
    rows = rows_of(splits=rng.integers(1, 3), seed=seed, **levels)
    results = with_rows(failing(rows, rng.random(len(rows)) < rng.choice([0, 0.3, 0.8])))
    words, _ = page_of(results)
    assert ("Failed fits" in words) == bool(len(results.failed))


def test_two_schemes_a_skipped_remedy_and_no_predictions(tmp_path):
    design = {"schemes": ["monte-carlo", "3-fold"], "remedies": ["none", "class-weights"], "predictions": False}
    results = small_study(tmp_path / "run", models={"tree": {}, "knn": {"k": [1, 3]}}, **design)
    words, charts = page_of(results)
    assert {"models-1", "models-2", "remedies-1", "remedies-2"} <= set(charts)
    assert results.comparisons["scheme"].tolist() == ["monte-carlo", "3-fold"]
    assert "3 stratified random splits, holding out 30% of samples; and 1 round of stratified 3-fold" in words
    assert "skipped: class-weights for knn" in words
    assert "k-nearest neighbours (knn: k 1 to 3; Cover and Hart, 1967)" in words
    assert "The trait was status, and the positive class was 1, against 0." in words


def test_a_real_study_in_which_every_fit_fails(tmp_path):
    results = small_study(tmp_path / "run", models={"broken": {"estimator": GaussianNB(priors=[1.0])}})
    words, charts = page_of(results)
    assert not charts
    assert "3 of 3 fits of broken failed" in words


def test_the_noise_figure_draws_the_summary_and_each_model_keeps_its_colour(with_rows):
    results = with_rows(NOISY)
    charts = results.figures()
    tpr, cells = charts["noise"].axes[2], results.summary.query("model == 'b'")
    assert tpr.lines[1].get_ydata().tolist() == pytest.approx((100 * cells["tpr_mean"]).tolist())
    assert [bar[0, 1] for bar in tpr.collections[1].get_segments()] == pytest.approx((100 * cells["tpr_low"]).tolist())
    assert len({line.get_xdata()[0] for line in tpr.lines}) == 3  # so that no bar hides another
    dots = charts["models"].axes[0]
    colours = {label.get_text(): dot.get_color() for label, dot in zip(dots.get_yticklabels(), dots.lines, strict=True)}
    assert colours == {model: line.get_color() for model, line in zip("abc", tpr.lines, strict=True)}
    assert len(set(colours.values())) == 3


def test_every_combination_is_tabled_by_model(with_rows):
    rows = rows_of(
        lambda cell: 0.5 + 0.2 * (cell.dataset == "v") + 0.1 * (cell.model == "b"),
        exact=True,
        dataset=list("uv"),
        negatives=list("xy"),
        model=list("ab"),
    )
    cells = combination_table(with_rows(rows), "balanced_accuracy").body
    assert cells.columns[1:].tolist() == ["a", "b"]
    assert cells.to_numpy().tolist() == [
        ["u, x", "70.0", "75.0"],
        ["u, y", "70.0", "75.0"],
        ["v, x", "80.0", "85.0"],
        ["v, y", "80.0", "85.0"],
    ]


def test_timings_add_their_figures(copied_run):
    timed = [
        (engine, "cpu", model, noise, 10, seconds, 2 * seconds, 8 / seconds, 100, None, 1, 0, engine == "sklearn")
        for engine, seconds in (("batched", 2), ("sklearn", 8))
        for model in ("tree", "=NA", "NA")
        for noise in (None, 0, 0.1)
    ]
    columns = "engine device model noise fits warm_seconds cold_seconds speedup peak_host_mb peak_gpu_mb agreement"
    write_csv(
        pd.DataFrame(timed, columns=[*columns.split(), "max_score_difference", "estimate"]), copied_run / "timings.csv"
    )
    page_of(results := Results(copied_run))
    assert results.timings["cpu_seconds"].isna().all()  # these are the columns of the first release
    charts = results.figures()
    (speedups,) = charts["speed-ups"].axes
    assert [label.get_text() for label in speedups.get_yticklabels()] == ["tree", "=NA", "NA"]
    assert [bar.get_x() + bar.get_width() for bar in speedups.patches] == [4, 4, 4]
    assert "over sklearn on cpu" in charts["speed-ups"].caption
    assert charts["time-by-rate"].axes[1].lines[0].get_ydata().tolist() == [8, 8]
