"""The largest designs and simulations that are run. Each lies above what real trials bring."""

MAX_PER_ARM = 200_000
MAX_LOOKS = 50
MAX_RISKS = 100
# The shapes of a beta prior, added together.
MAX_PRIOR_WEIGHT = 1_000_000
# Pairs of event counts that are possible at one interim look; they are all held in memory.
MAX_STATES = 40_000_000
MAX_RUNS = 1_000_000
