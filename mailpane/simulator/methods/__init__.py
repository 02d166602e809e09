"""The Gmail methods that the simulator serves."""

from mailpane.simulator.methods import account, labels, messages, threads

METHODS = [*account.METHODS, *labels.METHODS, *messages.METHODS, *threads.METHODS]
