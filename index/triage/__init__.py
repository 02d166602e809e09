"""Classifying and scoring messages: who wrote, what is owed, and what matters most."""
