"""From a study's files to pools of labelled samples, and from new samples to a pool's features."""
