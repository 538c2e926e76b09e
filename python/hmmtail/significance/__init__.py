"""From sequences to p-values: score, adjust, look up."""
