"""The thin facade: tools, served over REST and MCP."""
