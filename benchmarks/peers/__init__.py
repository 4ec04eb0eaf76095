"""The libraries that gpubench is measured against: how each is driven, and how it is timed."""
