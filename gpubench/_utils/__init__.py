"""Helpers that know nothing of genotypes or models: errors, messages, files, threads and the terminal."""
