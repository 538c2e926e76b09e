"""Training ordinary HMMs."""
