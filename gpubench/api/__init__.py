"""The functions and classes that `import gpubench` offers. The command line calls the same ones."""
