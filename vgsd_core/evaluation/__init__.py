"""Scores for masks and maps, and the reports that show them."""
