"""Whole studies beside their best peers, model by model.

gpubench runs the whole command. Each peer runs a sample of its problems on one core, scaled to all of them with
perfect use of every core; where there is tuning, the peer's refits are not counted.
"""

import tomllib
from pathlib import Path

import numpy as np
from harness import HERD, HERD_LABELS, HERE, gpubench, large_studies, print_table
from peers import peers_for
from sampling import Sample

from gpubench import Results
from gpubench._utils.threads import thread_count

RECORDED = tomllib.loads((HERE / "recorded.toml").read_text())
HOPELESS = 12  # a peer this many times slower than another on the first problems is not timed further


def noise(scratch, options):
    data = [HERD, *HERD_LABELS]
    if options.herd:
        herd = np.load(options.herd)
        np.save(scratch / "herd.npy", herd["X"])
        (scratch / "labels.csv").write_text(
            "sample,y\n" + "".join(f"{r},{int(y)}\n" for r, y in enumerate(herd["y"], 1))
        )
        data = [scratch / "herd.npy", "--labels", scratch / "labels.csv", "--label", "y"]
    study = scratch / "probe.toml"
    study.write_text(f"data = '{Path(data[0]).absolute()}'\n" + (HERE / "probe.toml").read_text())
    _beside_peers("Noise study, the probe's grids", [study, *data[1:]], scratch / "noise", options, samples=10)


def factorial(scratch, options):
    arguments = [HERE / "factorial-paper.toml"]
    _beside_peers("Factorial study, features cached", arguments, scratch / "factorial", options, samples=72)


def large(scratch, options):
    """Meant for a GPU: hours on a small CPU."""
    for name, arguments in large_studies(scratch):
        _beside_peers(name.capitalize(), arguments, scratch / name, options, samples=3)


def _beside_peers(title, arguments, out, options, samples):
    command = ["run", *arguments, "--device", options.device, "--no-report"]
    gpubench(*command, "--out", f"{out}-warm", "--repeats", 1, "--noise", 0, "--inner-folds", 2)
    whole = gpubench(*command, "--out", out)
    ours = Results(out).rows.groupby("model")["seconds"].sum()
    peers = dict(_peer_times(out, samples))
    for name, recorded in RECORDED.get(out.name, {}).items():
        peers[name] |= {
            f"{peer}, recorded": s / thread_count() for peer, s in recorded.items() if peer not in peers[name]
        }
    best = {name: min(times.items(), key=lambda peer: peer[1]) for name, times in peers.items()}
    rows = [
        [name, ours[name], *best[name][::-1], best[name][1] / ours[name], _others(peers[name], best[name][0])]
        for name in peers
    ]
    total = sum(seconds for _, seconds in best.values())
    rows.append(["**whole command**", whole.seconds, total, "", total / whole.seconds, ""])
    headings = ["model", "gpubench, s", "best peer, s (scaled)", "which", "ratio", "other peers, s"]
    print_table(f"{title}: {thread_count()} cores, peak {whole.peak_mb:,.0f} MB", headings, rows)


def _others(times, best):
    return "; ".join(f"{name} {_seconds(seconds)}" for name, seconds in times.items() if name != best)


def _seconds(seconds):
    return f"{seconds:,.0f}" if np.isfinite(seconds) else f"over {HOPELESS}x"


def _peer_times(out, samples):
    sample = Sample(out)
    for name, model in sample.plan.study.models.items():
        means, count = _mean_seconds(model, sample.problems(name, samples)), sample.problem_count(name)
        yield name, {peer: mean * count / (1 if peer == "cuML" else thread_count()) for peer, mean in means.items()}


def _mean_seconds(model, problems):
    peers = peers_for(model)
    spent = dict.fromkeys(peers, 0.0)
    for peer in peers.values():
        peer(model, problems[0].with_candidate(0))  # imports and first calls
    for number, problem in enumerate(problems):
        for name, peer in peers.items():
            if number > 1 and name != "cuML" and spent[name] > HOPELESS * min(spent.values()):
                spent[name] = np.inf
            else:
                spent[name] += peer(model, problem)
    return {name: seconds / len(problems) for name, seconds in spent.items()}
