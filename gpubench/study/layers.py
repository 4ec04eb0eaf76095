"""Settings come in layers: a preset, then a file, then options. Each may use shorthand; the result has none."""

import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from gpubench._utils.errors import InputError
from gpubench._utils.wording import unknown
from gpubench.learners import LEARNERS_BY_TASK
from gpubench.rna import is_fasta
from gpubench.study.model import ESTIMATOR, Model

Settings = dict[str, Any]
SHORTHAND = ("preset", "folds", "set", "sweep")
PRESETS = ("noise", "factorial")
DEFAULT_MODELS = ("lasso", "svm-linear", "svm-radial", "knn", "forest")
GIVEN, SHUFFLES = "given", ("colshuf", "rowshuf")
NOT_FILES = (GIVEN, *SHUFFLES)


def flatten(*layers: Mapping[str, Any]) -> Settings:
    given = [{key: value for key, value in layer.items() if value is not None} for layer in layers]
    name = next((layer["preset"] for layer in reversed(given) if "preset" in layer), None)
    settings: Settings = {"models": _choose_models({}, DEFAULT_MODELS)}
    for layer in [_preset(name, given), *given]:
        settings = _apply(settings, layer)
    return settings


def _preset(name: Any, layers: list[Settings]) -> Settings:
    if name is None:
        return {}
    if name not in PRESETS:
        raise InputError(f"preset: {unknown('preset', name, PRESETS)}.")
    preset = tomllib.loads((files(__package__) / "presets" / f"{name}.toml").read_text("utf-8"))
    positives = [layer["positives"] for layer in layers if "positives" in layer]
    inputs = [layer["data"] for layer in layers if "data" in layer] + [
        path for sets in positives for paths in _named_files(sets, "positives").values() for path in paths
    ]
    hairpins = any(is_fasta(str(path)) for path in inputs)
    if "feature_sets" in preset and not hairpins:
        preset["feature_sets"] = ["all", "low-variance"]  # only hairpin features have measured costs
    if "negatives" in preset and (hairpins or positives):
        preset["negatives"].remove(GIVEN)
    return preset


def _apply(base: Settings, layer: Settings) -> Settings:
    settings = base | _scheme(base, layer) | {key: value for key, value in layer.items() if key not in SHORTHAND}
    settings["models"] = _choose_models(base["models"], layer["models"]) if "models" in layer else dict(base["models"])
    for name, parameter, values in _assignments(layer.get("set", ()), "set", settings["models"]):
        settings["models"][name] = _updated(settings["models"][name], {parameter: values})
    settings["models"] = _swept(settings["models"], _assignments(layer.get("sweep", ()), "sweep", settings["models"]))
    for key in ("positives", "negatives"):
        if key in layer:
            settings[key] = _named_files(layer[key], key)
    if "feature_sets" in layer and not isinstance(layer["feature_sets"], Mapping):
        settings["feature_sets"] = {name: name for name in listed(layer["feature_sets"])}
    return settings


def _scheme(base: Settings, layer: Settings) -> Settings:
    """A layer that picks another way to split starts from one repeat."""
    datasets = layer.get("datasets")
    sources = [layer, *(datasets.values() if isinstance(datasets, Mapping) else ())]
    by_column = any(isinstance(source, Mapping) and "split_by" in source for source in sources)
    chosen = [key for key in ("test_size", "folds") if key in layer] + ["split_by"] * by_column
    if "schemes" in layer:
        chosen = ["schemes", "folds"] if "folds" in layer else []
    if len(chosen) > 1:
        raise InputError(f"{' and '.join(chosen)} each choose how to split: keep one.")
    if chosen == ["test_size"]:
        return {} if "monte-carlo" in listed(base.get("schemes", ())) else {"schemes": ["monte-carlo"]}
    return {"schemes": ["column" if by_column else f"{layer['folds']}-fold"], "repeats": 1} if chosen else {}


def listed(value: Any) -> list[Any]:
    """A list, from one value, several, or text with commas."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return list(value) if hasattr(value, "__iter__") else [value]


def _choose_models(known: Settings, chosen: Any) -> Settings:
    """Naming models chooses them. One that a lower layer has keeps its settings there."""
    named = chosen if isinstance(chosen, Mapping) else {str(name): {} for name in listed(chosen)}
    models = {}
    for name, given in named.items():
        own = given.settings() if isinstance(given, Model) else given
        own = own if isinstance(own, Mapping) else {"algorithm" if isinstance(own, str) else "estimator": own}
        if "estimator" in own or "algorithm" in own:
            models[name] = {"algorithm": ESTIMATOR, **own}
        else:
            models[name] = _updated(known.get(name, {"algorithm": name}), own)
    return models


def _updated(model: Settings, changes: Mapping[str, Any]) -> Settings:
    learners = (own.get(str(model.get("algorithm"))) for own in LEARNERS_BY_TASK.values())
    replaced = {name for learner in learners if learner for name in learner.replaced_by(changes)}
    if "scale" in changes:
        changes = {**changes, "scale": next(iter(listed(changes["scale"])), None)}
    return {name: value for name, value in model.items() if name not in replaced} | dict(changes)


def _assignments(given: Any, key: str, models: Settings) -> list[tuple[str, str, list[Any]]]:
    """From "knn.k=1,3", {"knn.k": [1, 3]} or {"knn": {"k": [1, 3]}}."""
    if isinstance(given, Mapping):
        nested = [(f"{n}.{p}", v) for n, own in given.items() if isinstance(own, Mapping) for p, v in own.items()]
        pairs = nested + [(target, values) for target, values in given.items() if not isinstance(values, Mapping)]
    else:
        pairs = [str(text).rpartition("=")[::2] for text in ([given] if isinstance(given, str) else listed(given))]
    found = []
    for target, values in pairs:
        name, _, parameter = target.strip().rpartition(".")
        if not name or not listed(values):
            raise InputError(
                f"{key}: write MODEL.PARAMETER=VALUES, as in knn.k=1,3, not {f'{target}={values}'.strip('=')!r}."
            )
        if name not in models:
            raise InputError(f"{key}: in this study {unknown('model', name, models)}.")
        found.append((name, parameter, listed(values)))
    return found


def _swept(models: Settings, sweeps: list[tuple[str, str, list[Any]]]) -> Settings:
    """A model for each value, in the place of the one swept. Sweeps of one model are crossed."""
    result: Settings = {}
    for name, model in models.items():
        variants = {name: model}
        for parameter, values in [(parameter, values) for swept, parameter, values in sweeps if swept == name]:
            variants = {
                f"{label} {parameter}={value}": _updated(variant, {parameter: [value]})
                for label, variant in variants.items()
                for value in values
            }
        result |= variants
    return result


def set_name(path: object) -> str:
    return Path(str(path).removesuffix(".gz")).stem


def _named_files(sets: Any, key: str) -> dict[str, list[Any]]:
    """Each set's files. A plain list names each set after its file; a set may include others by name."""
    if not isinstance(sets, Mapping):
        paths = listed(sets)
        sets = {set_name(path): path for path in paths}
        if len(sets) < len(paths):
            raise InputError(f"{key}: two files have the same name. Name the sets in a study file.")
    resolved: dict[str, list[Any]] = {}
    for name, members in sets.items():
        members = [members] if isinstance(members, str) else listed(members)
        resolved[name] = list(dict.fromkeys(path for each in members for path in resolved.get(str(each), [each])))
    return resolved
