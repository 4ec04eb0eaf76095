"""The version of gpubench. It is not read from the metadata, since a checkout need not be installed."""

__version__ = "0.1.0"
