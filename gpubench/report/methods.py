"""A methods paragraph, from what the run recorded."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from gpubench._utils.wording import counted
from gpubench.learners import LEARNERS_BY_TASK
from gpubench.report.classes import source_of
from gpubench.report.phrases import NAMES, amount, joined, rate, simulated_note, span
from gpubench.report.task_words import WORDS
from gpubench.report.views import main_metric
from gpubench.stats.factors import varying
from gpubench.stats.run_tables import RunTables

ALL = 1000  # a methods paragraph leaves no name out
REMEDIES = {
    "class-weights": "weighting the classes equally (class-weights)",
    "threshold": "a decision threshold tuned on the inner folds (threshold)",
    "clean": "refitting without the training samples that out-of-fold scores contradict (clean)",
}
FEATURE_RULES = {
    "all": "all features",
    "fast": "the 50 cheapest to compute",
    "slow": "the 50 dearest to compute",
    "low-variance": "the 50 of lowest non-zero variance among the training samples (of two classes, the positives)",
}
RELATIVES = {
    "copies": "copies and near-copies of a sample",
    "pedigree": "samples with the same two parents",
    "markers": "clusters by average linkage on the genomic relationship, cut at 0.35",
    "sequence": "hairpins that share a 20-mer",
}
CORRECTED_TEST = "Nadeau and Bengio (2003). Inference for the generalization error. Machine Learning 52."
SHUFFLES = {"colshuf": "within each feature", "rowshuf": "within each sample"}


def methods(results: RunTables) -> str:
    parts = (_data, _negatives_and_features, _splits, _preparation, _noise, _models, _statistics, _software)
    return " ".join(sentence for part in parts for sentence in part(results, results.info["study"]))


def sources(results: RunTables) -> list[str]:
    learners = (
        LEARNERS_BY_TASK[results.task].get(own["algorithm"]) for own in results.info["study"]["models"].values()
    )
    return sorted({CORRECTED_TEST, *(own.source for own in learners if own and own.source)})


def _data(results: RunTables, study: dict[str, Any]) -> Iterator[str]:
    inputs = pd.DataFrame(results.info["inputs"])
    described, traits = [], {}
    for name, own in inputs.groupby("dataset", sort=False):
        sizes = _sizes(own)
        if not results.info["hairpin_features"]:
            sizes.append(
                counted(int(own["features"].iloc[0]), "variant" if own["kind"].iloc[0] == "genotypes" else "feature")
            )
        described.append(f"{name} ({', '.join(sizes)})")
        source, classes = source_of(results.info, name), own["classes"].iloc[0]
        traits[name] = "" if not classes and source.get("label") == name else _trait(source, classes)
    yield f"We analysed {joined(described, ALL)}."
    for trait in dict.fromkeys(filter(None, traits.values())):
        names = [name for name, own in traits.items() if own == trait]
        yield f"{'The' if len(names) == len(traits) else f'In {joined(names, ALL)}, the'} {trait}."
    if note := simulated_note(results.info):
        yield "The data are simulated." if note == "Simulated data" else f"The study {note[0].lower()}{note[1:]}."
    if hairpins := results.info["hairpin_features"]:
        yield (
            f"Each hairpin was described by {inputs['features'].iloc[0]:,} features, with structures from ViennaRNA "
            f"and z-scores from {hairpins['shuffles']:,} dinucleotide-preserving shuffles."
        )


def _sizes(pools: pd.DataFrame) -> list[str]:
    """For one dataset."""
    if "positives" not in pools:
        classes = len(pools["classes"].iloc[0])
        return [counted(int(pools["samples"].iloc[0]), "sample") + f" in {classes:,} classes" * bool(classes)]
    given = pools[pools["negatives"] == "given"].head(1)
    negatives = [counted(int(size), "negative") for size in given["samples"] - given["positives"]]
    return [f"{span(pools['positives'].min(), pools['positives'].max())} positives", *negatives]


def _trait(source: dict[str, Any], classes: list[str]) -> str:
    if len(classes) != 2:
        return f"{'classes were those of' if classes else 'trait was'} {source['label']}" if source.get("label") else ""
    if variant := source.get("carriers_of"):
        return f"positive class was the carriers of the minor allele of {variant}, which was not among the features"
    if list(classes) == ["negative", "positive"]:
        return ""
    trait = f"trait was {source['label']}, and the " if source.get("label") else ""
    return f"{trait}positive class was {classes[1]}, against {classes[0]}"


def _negatives_and_features(results: RunTables, study: dict[str, Any]) -> Iterator[str]:
    made = {name: SHUFFLES[files[0]] for name, files in study["negatives"].items() if files[0] in SHUFFLES}
    if list(study["negatives"]) != ["given"]:
        inputs = pd.DataFrame(results.info["inputs"])
        sizes = (inputs["samples"] - inputs["positives"]).groupby(inputs["negatives"], sort=False).agg(["min", "max"])
        sets = (name + f" ({span(*ends)} samples)" * (name not in made) for name, *ends in sizes.itertuples())
        yield f"The negative sets were {joined(sets, ALL)}."
    if made:
        when = "once, before splitting" if study["negative_shuffle"] == "pooled" else "in training and test parts apart"
        ways = joined(f"{way} ({name})" for name, way in made.items())
        yield f"Shuffled negatives were made by permuting the positives' values {ways}, {when}."
        if results.rows["real_tnr"].notna().any():
            yield "Models trained on them were also scored on an equal number of real negatives."
    if list(study["feature_sets"].values()) != ["all"]:
        rules = (
            f"{name} ({FEATURE_RULES[rule] if isinstance(rule, str) else joined(rule)})"
            for name, rule in study["feature_sets"].items()
        )
        yield f"Feature sets were {joined(rules, ALL)}."


def _splits(results: RunTables, study: dict[str, Any]) -> Iterator[str]:
    schemes, kind = [], WORDS[results.task].splits
    for scheme, repeats, _ in results.info["last_turns"]:
        held_out = f"{counted(repeats, f'{kind}random split')}, holding out {rate(study['test_size'])} of samples"
        ways = {"monte-carlo": held_out, "column": f"the split given in the column {study.get('split_by')}"}
        ways["external"] = "training on all the samples and testing on a second dataset, less any that are in both"
        schemes.append(ways.get(scheme, f"{counted(repeats, 'round')} of {kind}{scheme} cross-validation"))
    yield f"Every model was evaluated on the same splits: {'; and '.join(schemes)}."
    if study["balance"]:
        yield "Each class was sampled down to the size of the smallest, afresh for each repeat."
    evidence = {name for own in results.info["inputs"] if own["families"] for name in own["families"]["evidence"]}
    evidence |= {"sequence"} if results.info["hairpin_features"] and "group" in study["relatives"] else set()
    if evidence:
        yield f"Each split kept together {joined(words for name, words in RELATIVES.items() if name in evidence)}."
    if "ignore" in study["relatives"]:
        yield f"Splits were {'also ' * bool(evidence)}made with no regard to relatives or copies."
    if groups := sorted(
        {
            source_of(results.info, own["dataset"]).get("group", "group")
            for own in results.info["inputs"]
            if own["has_groups"]
        }
    ):
        yield f"Samples with the same {' or '.join(groups)} were kept on one side of each split."


def _preparation(results: RunTables, study: dict[str, Any]) -> Iterator[str]:
    kinds, steps = {own["kind"] for own in results.info["inputs"]}, []
    if "genotypes" in kinds:
        yield f"Samples, and then variants, with a call rate under {rate(study['min_call_rate'])} were removed."
        if any(own.get("impute") == "beagle" for own in (study, *study["datasets"].values())):
            yield "Missing calls were imputed with Beagle, before splitting and without labels."
        else:
            steps.append("any missing calls were filled from the markers in strongest linkage disequilibrium")
    steps += ["any missing values were filled with the median"] * ("continuous" in kinds)
    steps.append("constant features were removed")
    if study["max_correlation"] < 1:
        steps.append(f"one of each pair with an absolute correlation over {study['max_correlation']:g} was removed")
    unscaled = [name for name, model in study["models"].items() if not model["scale"]]
    if len(unscaled) < len(study["models"]):
        steps.append("features were standardised" + f" (except for {joined(unscaled, ALL)})" * bool(unscaled))
    yield f"Using the training samples alone, {joined(steps)}."


def _noise(results: RunTables, study: dict[str, Any]) -> Iterator[str]:
    if any(study["noise"]):
        whose = "training label" if study["flip"] == "both" else f"training label of the {study['flip']}"
        rates = joined(map(rate, sorted(study["noise"])), ALL)
        yield WORDS[results.task].noise_method.format(label=whose, rates=rates)
    if remedies := [REMEDIES[name] for name in study["remedies"] if name != "none"]:
        yield f"As remedies for noise we tried {joined(remedies)}."
    if skipped := results.info["skipped"]:
        pairs = joined((f"{own['remedy']} for {own['model']}" for own in skipped), ALL)
        yield f"Remedies that a model cannot take were skipped: {pairs}."


def _models(results: RunTables, study: dict[str, Any]) -> Iterator[str]:
    tried = (
        pd.concat([table[["model", "params"]] for table in (results.tuning, results.rows)]).dropna().drop_duplicates()
    )
    described, learners = [], LEARNERS_BY_TASK[results.task]
    for name, model in study["models"].items():
        kind = model.get("estimator", "").partition("(")[0] or learners[model["algorithm"]].description
        source = "" if "estimator" in model else learners[model["algorithm"]].source.partition(").")[0]
        values = pd.DataFrame(map(json.loads, tried.loc[tried["model"] == name, "params"]), dtype=object)
        ranges = [f"{key} {_range(values[key].dropna())}" for key in values if key != "threshold"]
        described.append(
            f"{kind} ({name}{': ' * bool(ranges)}{', '.join(ranges)}{f'; {source}'.replace(' (', ', ') * bool(source)})"
        )
    yield f"The {'models were' if len(described) > 1 else 'model was'} {joined(described, ALL)}."
    if not results.tuning["chosen"].all():
        yield (
            f"Where a model had several candidates, the one with the best mean {NAMES[results.tuning_metric]} in "
            f"{study['inner_folds']}-fold cross-validation of the training samples was refitted on all of them."
        )


def _range(values: pd.Series) -> str:
    if all(type(value) in (int, float) for value in values):
        return " to ".join(dict.fromkeys(map(amount, (values.min(), values.max()))))
    return " or ".join(dict.fromkeys(map(str, values)))


def _statistics(results: RunTables, study: dict[str, Any]) -> Iterator[str]:
    if results.summary[f"{main_metric(results)}_low"].notna().any():
        on_samples = WORDS[results.task].interval
        yield (
            "Means weigh splits by their test samples. Each end of a 95% interval is the further of a t interval, "
            f"corrected for the overlap of training sets (Nadeau and Bengio, 2003), and {on_samples} interval on "
            "the effective number of test samples."
        )
    for what, table in (("The leading model", results.comparisons), ("Each remedy", results.remedies)):
        if table["p"].notna().any():
            yield (
                f"{what} was tested in {NAMES[results.metric]} by two-sided paired t-tests with that correction "
                "and no less variance than the test samples allow. P-values were adjusted stepwise within each "
                "condition."
            )
    if results.breakdown["highest_rate"].notna().any():
        judged = "true positive rate" if results.task == "binary" else NAMES[main_metric(results)]
        yield (
            f"A model holds while the paired interval of its {judged} less 0.8 times its clean one stays "
            "above zero, and breaks at the lowest rate from which it stays below."
        )
    if len(varying(results.summary)) > 1:
        yield "Factors were compared by rank sums on shared entries, and by sequential sums of squares."
    if failed := len(results.failed):
        yield f"Of {counted(len(results.rows), 'fit')}, {failed:,} failed and were left out."


def _software(results: RunTables, study: dict[str, Any]) -> Iterator[str]:
    versions, hardware = results.info["versions"], results.info["hardware"]
    places = {"cuda": hardware["gpu"] or "a GPU", "cpu": "the CPU"}
    used = results.rows[["engine", "device"]].drop_duplicates().to_numpy()
    engines = joined(f"its {engine} engine on {places[device]}" for engine, device in used)
    yield f"Analyses used gpubench {versions['gpubench']}, with {engines}, and the random seed {study['seed']}."
