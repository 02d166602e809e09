"""Filling and signing PDFs.

`documents`, `signing` and `seal` run in the service. Everything that parses a PDF runs in a child
process, from `child` down, and `shapes` is what passes between the two.
"""
