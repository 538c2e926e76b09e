"""The stated limits of docs/limits.md. Each is checked before the memory it guards is allocated."""

PROFILE_NODES = 100_000
GRAPH_STATES = 1_000_000
GRAPH_EDGES = 20_000_000  # also after a Markov background is folded in
EMISSION_ENTRIES = 50_000_000  # emitters x symbols
SCORE_MAGNITUDE = 1e9
TEMPERATURES = (1e-6, 1e6)
SAMPLED_LENGTH = 100_000_000
SAMPLED_CELLS = 20_000_000_000  # in scoring one drawn sequence
ALIGNMENT_CELLS = 2_000_000_000  # of one readable alignment, at a byte each
SAMPLES = 20_000_000
MARKOV_ENTRIES = 2**20  # symbols ** (order + 1)
HMM_CONTEXTS = 5_000  # states ** order
SYMBOL_INDEX = 1_000_000  # where training makes an alphabet of the indexes up to the highest
FEATURES = 2_000
OBSERVATION_MAGNITUDE = 1e60
COUNT = 1e10  # of a Poisson state; its log probability is then still right to 1e-4
THREADS = 1024
BYTE_SYMBOLS = 200  # in the alphabet of an alignment, a motif or a grammar
QUERY_LENGTH = 100_000
PAIR_LENGTH = 1_000_000  # each of two sequences aligned without a query
MOTIF_WIDTH = 1_000
SITE_POOLS = 2**22  # scores x contexts, for the p-values of sites: order 6 for DNA
GRAMMAR_SIZE = 100_000  # rules, plus the nonterminals that they lead to
CHART_ENTRIES = 50_000_000  # nonterminals x spans, at up to 24 bytes each
PARSE_STEPS = 5_000_000_000  # for one sequence
