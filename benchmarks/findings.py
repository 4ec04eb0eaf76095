"""The second paper's findings on public hairpins, under its settings and under ours."""

from harness import factorial_study, print_table

import gpubench


def factorial(scratch, options):
    def rows(name, **settings):
        common = {"repeats": 1 if options.tiny else 10, "device": options.device, "report": False, "quiet": True}
        return gpubench.run(factorial_study(options), out=scratch / name, **common, **settings).rows

    paper = rows("paper", schemes="monte-carlo,10-fold")
    found = {
        "the paper's settings": paper.query("scheme == 'monte-carlo'"),
        "the same, 10-fold": paper.query("scheme == '10-fold'"),
        "our defaults": rows("defaults", relatives="group", negative_shuffle="separate"),
    }
    slices = {
        "all": "repeat > 0",
        **{name: f"negatives == '{name}'" for name in ("rowshuf", "pseudo", "colshuf")},
        "forest, pseudo": "model == 'forest' and negatives == 'pseudo'",
        "forest, colshuf": "model == 'forest' and negatives == 'colshuf'",
        "forest, colshuf, all MirGeneDB": "model == 'forest' and negatives == 'colshuf' and dataset == 'mirgenedb-all'",
        "naive Bayes, colshuf": "model == 'naive-bayes' and negatives == 'colshuf'",
    }
    table = (
        [name, *(f"{own.query(where)['accuracy'].mean():.3f}" for own in found.values())]
        for name, where in slices.items()
    )
    print_table("Mean accuracy over 10 splits", ["results", *found], table)
