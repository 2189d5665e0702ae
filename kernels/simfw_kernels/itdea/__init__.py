"""The iterations of iTDEA: breeding, the population, and the archive with its territories."""
