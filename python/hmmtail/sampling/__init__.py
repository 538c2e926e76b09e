"""Proposals, their tuning, mixtures and intervals. Only `blends` asks what kind of model it has."""
