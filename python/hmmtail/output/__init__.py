"""Results as tables, GFF3, BED and data frames, and what all pictures share."""
