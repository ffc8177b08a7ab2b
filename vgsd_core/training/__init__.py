"""Training data, losses, recipes and the training loop."""
