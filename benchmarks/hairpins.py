"""Hairpin features from FASTA with nothing cached, beside ViennaRNA one call at a time and beside another checkout.

    python benchmarks/hairpins.py speed [--before CHECKOUT] [--device cpu]
    python benchmarks/hairpins.py agreement [--sequences 100000]

gpubench runs the whole command on whole files. The others run a sample, which is scaled to the file.
"""

import argparse
import os
import tempfile
import time
from collections import Counter
from pathlib import Path
from random import Random
from typing import NamedTuple

import RNA
from harness import HERE, print_table, python

from gpubench._utils.threads import blocks, thread_count
from gpubench.rna import read_fasta
from gpubench.rna.alphabet import AMBIGUITY_CODES, BASES
from gpubench.rna.mfe import UNSHUFFLED, Variants, fold_variants, spell_variants
from gpubench.solvers.backends import open_device

DATA = HERE.parents[1] / "shared" / "data" / "hairpins"
SETS = {"miRBase, human": DATA / "mirbase21_hsa.fa", "pseudo hairpins": DATA / "pseudo_8492.fa.gz"}
SAMPLE = 60  # hairpins
LENGTHS = {(10, 60): 0.58, (61, 150): 0.39, (151, 400): 0.027, (401, 1000): 0.003}  # shares of the made-up sequences


class Seconds(NamedTuple):
    wall: float
    cpu: float  # of all processes


def distinct_sequences(files):
    return list(dict.fromkeys(sequence for file in files for sequence in read_fasta(file).sequences))


def spread_sample(sequences):
    """Evenly through the order of length, which decides the cost."""
    ranked = sorted(sequences, key=len)
    return [ranked[int((place + 0.5) * len(ranked) / SAMPLE)] for place in range(SAMPLE)]


def vienna_seconds(files, shuffles):
    """CPU time of ViennaRNA's own calls: each hairpin's MFE and pair probabilities, and each shuffle's MFE.

    Making the shuffles and the features is not counted.
    """
    sequences = distinct_sequences(files)
    sample = spread_sample(sequences)
    variants = spell_variants(open_device("cpu"), [Variants(own, range(UNSHUFFLED, shuffles)) for own in sample])
    start = time.process_time()
    for sequence in variants:
        RNA.fold_compound(sequence).mfe()
    for sequence in sample:
        RNA.fold_compound(sequence).pf()
    return (time.process_time() - start) * len(sequences) / len(sample)


def command_seconds(sequences, folder, *options, checkout=HERE.parent):
    """`gpubench features`, from start to exit. Its cache is `folder`, and so is empty the first time."""
    folder.mkdir(exist_ok=True)
    (fasta := folder / "in.fa").write_text("".join(f">{number}\n{own}\n" for number, own in enumerate(sequences)))
    command, before = ["-P", "-m", "gpubench", "features", fasta, folder / "out.csv", *options], os.times()
    wall = python(*command, GPUBENCH_CACHE=str(folder), PYTHONPATH=str(checkout)).seconds
    after = os.times()
    return Seconds(wall, after.children_user + after.children_system - before.children_user - before.children_system)


def speed(scratch, options):
    device = ("--device", options.device)
    command_seconds(["GGGAAACCC"], scratch / "compiling", *device)

    def row(name, file):
        sequences = distinct_sequences([file])
        ours, vienna = command_seconds(sequences, scratch / name, *device), vienna_seconds([file], 100)
        cells = [name, f"{len(sequences):,}", ours.wall, ours.cpu, vienna, vienna / ours.cpu]
        if not options.before:
            return [*cells, "", ""]
        sample, folder = spread_sample(sequences), scratch / f"{name}, before"
        whole, cached = (command_seconds(sample, folder, checkout=options.before).cpu for _ in range(2))
        before = cached + (whole - cached) * len(sequences) / len(sample)
        return [*cells, before, before / ours.cpu]

    headings = ["set", "hairpins", "gpubench, s", "its CPU s", "ViennaRNA, CPU s", "ratio", "before, CPU s", "ratio"]
    title = f"All features, 100 shuffles, nothing cached: {thread_count()} cores, device {options.device}"
    print_table(title, headings, (row(*own) for own in SETS.items()))


def agreement(scratch, options):
    device, random = open_device("cuda" if options.device == "cuda" else "cpu"), Random(0)
    real = distinct_sequences(sorted(DATA.iterdir()))
    real = random.sample(real, min(len(real), options.sequences // 5))
    shuffled = spell_variants(device, [Variants(sequence, range(2)) for sequence in real])
    each = -(-(options.sequences - len(real) - len(shuffled)) // 4)
    parameters = RNA.param()
    special = f"{parameters.Triloops} {parameters.Tetraloops} {parameters.Hexaloops}".split()

    def made_up(*alphabets):
        """The shortest and the longest, and then mostly short ones, since ViennaRNA's time grows with the cube."""
        bands = random.choices(list(LENGTHS), list(LENGTHS.values()), k=each - 2)
        lengths = [10, 1000, *(random.randint(*band) for band in bands)]
        return ["".join(random.choices(random.choice(alphabets), k=length))[:length] for length in lengths]

    kinds = {
        "real": real,
        "shuffled": shuffled,
        "random": made_up(BASES),
        "few letters, so many ties": made_up("GC", "AU", "GU", "GCA", "GGGCCCAU"),
        "ambiguity codes": made_up(BASES * 20 + AMBIGUITY_CODES, BASES * 4 + AMBIGUITY_CODES),
        "special loops": made_up([*BASES * 20, *(f"GC{loop}GC" for loop in special)]),
    }
    headings = ["sequences", "count", "over 400 nt", "same energy", "evaluates to it", "same structure"]
    print_table("Against ViennaRNA", headings, ([kind, *_agreeing(device, own)] for kind, own in kinds.items()))


def _agreeing(device, sequences):
    sequences, counts = sorted(sequences, key=len), Counter()
    for block in blocks(len(sequences), 500):
        folds = fold_variants(device, [Variants(sequence, [UNSHUFFLED]) for sequence in sequences[block]])
        for sequence, ours in zip(sequences[block], folds, strict=True):
            compound = RNA.fold_compound(sequence)
            brackets, energy = compound.mfe()
            counts["all"] += 1
            counts["long"] += len(sequence) > 400
            counts["energy"] += round(energy, 2) == ours.energy
            counts["evaluated"] += round(compound.eval_structure(ours.brackets), 2) == ours.energy
            counts["structure"] += brackets == ours.brackets
    return [f"{count:,}" for count in counts.values()]


if __name__ == "__main__":
    tables = {"speed": speed, "agreement": agreement}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda"])
    parser.add_argument("--before", type=Path, help="a checkout of another commit")
    parser.add_argument("--sequences", type=int, default=100_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        tables[arguments.table](Path(temporary), arguments)
