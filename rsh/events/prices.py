"""What each piece of work costs in the rule of `engine=auto`, in nanoseconds.

They were timed with `Runner` on one processor, and are right within a factor of about two. Changing one can
change the engine of a cell, and so the runs that a seed gives there. `test_choice.py` pins the typical cells.
"""

# The (1+1) and (1+λ) algorithms with `steps`

QUEUED_EVALUATION, QUEUED_FLIP = 4.0, 3.5
"""For an evaluation and for each of its flips, where mutants come from `rsh.operators.mutant_queue`."""
QUEUE_IN_SHORT_RUNS, QUEUE_AT_MOST = 300.0, 5.0
"""Short runs pass over fewer mutants, which adds min(`QUEUE_IN_SHORT_RUNS` / n, `QUEUE_AT_MOST`) to each."""
EVALUATION, FLIP = 10.0, 3.0
"""For any other evaluation, and for each of its flips."""
ONE_BIT_EVALUATION, HEAVY_TAILED_EVALUATION = 9.5, 14.0
POPULATION, POPULATION_WITH_ONE_BIT = 12.0, 5.0
"""What the loop of `mu_plus_lambda` adds to an evaluation."""
IMPROVEMENT = 25.0
"""For accepting and recording a better offspring."""

# The (1+1) and (1+λ) algorithms with `events`

SET_UP = 600.0
"""Each run's share in setting up a cell of a hundred runs."""
INDEXED_VALUE = 0.2
"""Each run's share in indexing one value of the table."""
BEST_POINT_BIT = 6.0
"""For placing each one-bit of a run's best point, or each zero-bit if these are fewer."""
SLOPE_MOVE, ONE_BIT_SLOPE_MOVE = 40.0, 26.0
"""For a move that `rsh.events.slope` draws."""
GEOMETRIC_MOVE, TILTED_MOVE, HEAVY_TAILED_MOVE = 60.0, 600.0, 1500.0
"""For any other move on a function of the number of ones, by its envelope."""
K_BIT_MOVE, K_BIT_FLIP = 50.0, 10.0
"""For such a move with a fixed number of flips, and for each of these."""
TIED_SIBLING = 30.0
"""For each offspring that is drawn to settle a tie within a generation."""
LEADING_ONE = 12.0
"""For each level of LeadingOnes."""
LISTED_ZERO = 1.5
"""For each zero of the initial string on a linear function."""
PROPOSAL, PROPOSED_FLIP = 35.0, 4.0
"""For a proposal on a linear function, and for each of its flips."""
ONE_BIT_PROPOSAL, HEAVY_TAILED_PROPOSAL = 25.0, 100.0

# SEMO and GSEMO with `steps`

SEMO_RUN, SEMO_RUN_PER_BIT, SEMO_MEMBER = 1500.0, 40.0, 200.0
"""For a run, for each bit of n, and for each member of its last population."""
SEMO_EVALUATION, SEMO_FLIP = 40.0, 2.0
"""For an evaluation, and for each of its flips."""

# SEMO and GSEMO with `events`

SEMO_NUMBER = 8.0
"""For opening each number of ones at the start of a run."""
SEMO_K_BIT_MOVE, SEMO_GEOMETRIC_MOVE = 250.0, 650.0
SEMO_TILTED_MOVE, SEMO_HEAVY_TAILED_MOVE = 2000.0, 9000.0
"""For each new member, by the envelope of the mutation."""
