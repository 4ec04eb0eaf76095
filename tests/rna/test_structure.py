"""Structures that are measured as arrays, against a recursive reading of each and ViennaRNA's element letters."""

import RNA
from hypothesis import given
from hypothesis import strategies as st

from gpubench.rna.features.structure import ELEMENTS, Structure, Structures

gaps = st.text(".", max_size=2)
stems = st.recursive(
    st.just("(...)"),
    lambda inner: (
        st.builds(
            lambda parts, gap: f"({''.join(map(''.join, parts))}{gap})",
            st.lists(st.tuples(gaps, inner), min_size=1, max_size=3),
            gaps,
        )
        | inner.map("({})".format)
    ),
    max_leaves=8,
)
structures = st.lists(stems | gaps, max_size=4).map(lambda parts: "".join(parts) or ".")


def measured_by_recursion(brackets):
    partner, sizes, hairpins = RNA.ptable(brackets), {element: [] for element in ELEMENTS}, [0]

    def branches(position, end):
        if position >= end:
            return []
        return [position] * bool(partner[position]) + branches(max(position, partner[position]) + 1, end)

    def visit(first, stacked, unbranched):
        last = partner[first]
        inner = branches(first + 1, last)
        unpaired = last - first - 1 - sum(partner[branch] - branch + 1 for branch in inner)
        if len(inner) == 1 and not unpaired:
            return visit(first + 1, stacked + 1, unbranched + 1)
        two_sided = "bulge" if first + 1 in inner or partner[last - 1] else "interior_loop"
        sizes["stem"].append(stacked)
        sizes[{0: "terminal_loop", 1: two_sided}.get(len(inner), "multiloop")].append(unpaired)
        hairpins.append(0 if inner else unbranched)
        return [visit(branch, 1, unbranched + 1 if len(inner) == 1 else 1) for branch in inner]

    for branch in branches(1, len(brackets) + 1):
        visit(branch, 1, 1)
    summaries = {"count": len, "total_size": sum, "max_size": lambda own: max(own, default=0)}
    measures = {f"{kind}_{name}": summary(own) for kind, own in sizes.items() for name, summary in summaries.items()}
    return measures | {"longest_hairpin": max(hairpins)}


@given(st.lists(structures, min_size=1, max_size=4))
def test_each_structure_of_a_batch_gets_its_own_measures(batch):
    batch = [brackets.ljust(max(map(len, batch)), ".") for brackets in batch]
    measures = Structures(batch).measures
    for row, brackets in enumerate(batch):
        assert {name: values[row] for name, values in measures.items()} == measured_by_recursion(brackets)


@given(structures)
def test_pairs_and_places_are_viennas(brackets):
    structure = Structure(brackets, 0)
    letters = {"terminal_loop": "h", "bulge": "i", "interior_loop": "i", "multiloop": "m", "exterior": "e"}
    expected = [letter if letter.islower() else None for letter in RNA.db_to_element_string(brackets)]
    assert [letters.get(place) for place in structure.places] == expected
    assert structure.pairs == {i - 1: j - 1 for i, j in enumerate(RNA.ptable(brackets)) if 0 < i < j}
