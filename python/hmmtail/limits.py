"""The stated limits of docs/limits.md. Each is checked before the memory it guards is allocated."""

PROFILE_NODES = 100_000
GRAPH_STATES = 1_000_000
GRAPH_EDGES = 20_000_000  # also after a Markov background is folded in
EMISSION_ENTRIES = 50_000_000  # emitters x symbols
SCORE_MAGNITUDE = 1e9
TEMPERATURES = (1e-6, 1e6)
SAMPLED_LENGTH = 100_000_000
SAMPLED_CELLS = 20_000_000_000  # in scoring one drawn sequence
SAMPLES = 20_000_000
MARKOV_ENTRIES = 2**20  # symbols ** (order + 1)
THREADS = 1024
