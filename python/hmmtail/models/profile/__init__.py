"""Profiles: the model, its decoding and its proposals."""
