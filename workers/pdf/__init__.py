"""Filling and signing PDFs.

`documents`, `signing`, `seal` and `process` run in the service. Everything that parses a PDF runs
in a child process, from `child` down, and `shapes` is what passes between the two.
"""
