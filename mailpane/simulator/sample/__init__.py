"""An invented mailbox, all on example domains, for the demo, tests and benchmarks."""

from mailpane.simulator.sample.mailbox import SAMPLE_LABELS, SampleMail, new_arrival, sample_mailbox

__all__ = ["SAMPLE_LABELS", "SampleMail", "new_arrival", "sample_mailbox"]
