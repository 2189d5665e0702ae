"""Kernels that sample weights and measurements, tally ranks, and settle orders.

Draws are held as *rows*: an array ``(rows, quantities, CHAINS)`` has one draw per row and chain,
so that every innermost step works on all chains at once.
"""

CHAINS = 64
