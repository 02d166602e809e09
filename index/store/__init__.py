"""An inbox's two files, their tables, and how they are written."""
