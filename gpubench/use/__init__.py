"""Putting a study to use: scoring new samples, and finding doubtful labels."""
