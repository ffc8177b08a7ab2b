"""Model files, back ends and the rolling window."""
