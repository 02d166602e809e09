"""Tools that fill and sign PDFs."""
