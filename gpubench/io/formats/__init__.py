"""A module for each format. Each imports its own library, and is imported only when its format is read."""
