"""From a study to a run folder: inputs, the plan, where it runs, and what is saved."""
