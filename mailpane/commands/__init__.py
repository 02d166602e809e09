"""What each command does. `mailpane.cli` declares them, and imports one only to run it."""
