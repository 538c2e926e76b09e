"""From a sequence or an alignment to a family: building profiles, aligning to them, and searching again."""
