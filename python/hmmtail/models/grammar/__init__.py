"""Stochastic grammars."""
