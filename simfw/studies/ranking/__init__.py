"""Vetschera's computational study of rankings from incomplete preference information."""
