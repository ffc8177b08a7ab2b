"""A seeded simulator of buildings with glass, and of robots that drive in them."""
