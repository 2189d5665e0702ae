"""Three ways to learn a utility, on the two Gaussians of Pedro and Takahashi."""
