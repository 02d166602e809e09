"""Many nodes behind one address, and the operator's routes for them."""
