"""The run folder: which files it has, how they are written whole and checked, and the formats that still open."""
