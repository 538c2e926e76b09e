"""Training ordinary HMMs, and showing what they decode."""
