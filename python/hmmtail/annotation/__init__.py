"""The domains of many proteomes: which of two overlapping ones stays, counts, and checkpoints."""
