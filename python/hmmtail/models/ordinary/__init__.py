"""Ordinary HMMs: models made of probabilities."""
