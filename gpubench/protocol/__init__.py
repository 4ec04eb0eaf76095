"""The method: splits, noise, preparation, tuning and metrics. It knows no engine but through `engines.base`."""
