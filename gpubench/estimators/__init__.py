"""Models to keep: tuned as a study tunes them, fitted on all the samples, and ready to score new ones."""
