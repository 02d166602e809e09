"""The state database: what cannot be rebuilt from Gmail."""
