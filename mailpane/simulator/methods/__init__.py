"""The Gmail methods that the simulator serves."""

from mailpane.simulator.methods import account, drafts, labels, messages, threads

METHODS = [*account.METHODS, *drafts.METHODS, *labels.METHODS, *messages.METHODS, *threads.METHODS]
