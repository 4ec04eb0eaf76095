"""The figures. Each function takes a `Canvas` and a table, and returns a `Chart`."""
