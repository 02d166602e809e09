"""Gmail's search syntax: parsing a query, planning it, and the words that are indexed."""
