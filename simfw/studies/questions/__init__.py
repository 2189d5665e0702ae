"""How fast chosen questions find the true order, beside fixed schemes and random pairs."""
