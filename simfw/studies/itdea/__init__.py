"""iTDEA under a simulated decision maker and under its model, as in Pedro and Takahashi."""
