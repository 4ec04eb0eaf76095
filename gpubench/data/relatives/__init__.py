"""Finding the samples that must stay on one side of a split, since a model would recognise one from another."""

from gpubench.data.relatives.families import families_in_table, with_families

__all__ = ["families_in_table", "with_families"]
