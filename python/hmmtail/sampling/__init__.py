"""Proposals, their tuning, mixtures and intervals. Nothing here asks what kind of model it has."""
