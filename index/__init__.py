"""What is stored and how it is asked. No network."""
