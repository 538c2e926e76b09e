"""Files: models, sequences and whole-or-nothing output."""
