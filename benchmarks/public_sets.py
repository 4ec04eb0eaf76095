"""The labelled public sets in ../shared/data, as keywords of `gpubench.run`."""

import pandas as pd
from harness import PUBLIC_DATA

GENOTYPES = PUBLIC_DATA / "genotypes"


def public_sets():
    wheat = pd.read_csv(GENOTYPES / "wheat_yield.csv", index_col=0)["yield1"]
    people, mice = GENOTYPES / "1kg_chr15_66Mb.bed", GENOTYPES / "mouse_genome.bed"
    return {
        "1000 Genomes, carriers": {"data": people, "carriers_of": "rs74597156"},
        "1000 Genomes, Europeans": {"data": people, "labels": GENOTYPES / "1kg_populations.csv"}
        | {"label": "SuperPop", "positive": "EUR"},
        "mice, albino": {"data": GENOTYPES / "mouse_chr7_chr19.bed", "labels": GENOTYPES / "mouse_coat_colour.csv"}
        | {"label": "albino"},
        "mice, high MCH": {"data": mice, "labels": GENOTYPES / "mouse_traits.csv", "label": "highMCH"},
        "wheat, high yield": {
            "data": GENOTYPES / "wheat_markers.csv.gz",
            "id": "line",
            "labels": wheat > wheat.median(),
        },
        "hairpins of C. elegans": {"data": PUBLIC_DATA / "features" / "mirnass_celegans.csv", "label": "CLASS"},
        "ionosphere": {"data": PUBLIC_DATA / "formats" / "arff" / "ionosphere.arff", "label": "class", "positive": "b"},
    }
