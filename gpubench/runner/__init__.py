"""From a study to a run folder: the plan of cells, where its jobs run, and the tables made from their results."""
