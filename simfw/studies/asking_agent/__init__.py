"""The myopic agent against asking nothing, everything, and at random."""
