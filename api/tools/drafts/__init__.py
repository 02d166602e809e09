"""Tools that write, edit and send drafts."""
