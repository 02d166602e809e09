"""Work done out of the request."""
