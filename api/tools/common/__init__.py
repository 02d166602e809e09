"""What many tools' arguments and results are made of."""
