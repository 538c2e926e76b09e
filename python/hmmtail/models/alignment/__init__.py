"""Smith-Waterman alignment and its substitution matrices."""
