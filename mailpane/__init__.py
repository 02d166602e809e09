"""The command line, settings, wiring and the Gmail simulator."""
