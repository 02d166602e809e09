"""The pages that a person uses in a browser."""
