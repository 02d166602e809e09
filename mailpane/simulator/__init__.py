"""A Gmail that runs on loopback, for the demo, tests and benchmarks."""

from mailpane.simulator.faults import Faults
from mailpane.simulator.mailbox import Mailbox
from mailpane.simulator.simulator import Simulator

__all__ = ["Faults", "Mailbox", "Simulator"]
