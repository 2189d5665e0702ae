"""Define a study, and run its replications in this process or on Ray."""
