"""An invented mailbox for the demo, tests and benchmarks. Everyone in it is on an example domain."""

from mailpane.simulator.sample.mailbox import SAMPLE_LABELS, SampleMail, new_arrival, sample_mailbox

__all__ = ["SAMPLE_LABELS", "SampleMail", "new_arrival", "sample_mailbox"]
