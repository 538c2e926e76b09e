"""Tails at every length: planning, building, looking up and storing."""
