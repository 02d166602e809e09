"""The inboxes that are loaded on this node. Every service and job reaches mail through these."""
