"""The layout of jobs: arrays of 64-bit words that Python writes and the kernels read.

Word 0 of each counts the tasks claimed so far.
"""

# Sampling `COUNT` neighbouring elements, of which the first is number `FIRST` of the stream.
# After `OUT` comes a word for each parameter: a scalar's bits, or a tensor's address.
INVALID, FIRST, COUNT, KEY, STREAM, OUT = range(1, 7)
SAMPLING_WORDS = 16
# Large enough to hide the cost of waking a thread; a multiple of every kernel's step.
TASK_ELEMENTS = 2**13

# Sampling with strides: a sampling job, then these words, the sizes (innermost first), and for
# each tensor its place in the sampling job, its element size and its strides in bytes.
KERNEL, RANK, TENSORS, SIZES = range(SAMPLING_WORDS, SAMPLING_WORDS + 4)

# Reducing. A tile is `WIDTH` neighbouring outputs, whose inputs are cut into `SPLITS` chunks of
# `CHUNK`; a task is `BATCH` such chunks. The lanes of a tile span `FOLD` inputs of each output.
# KEPT, REDUCED and their steps (in bytes) are three words each, outermost first.
SOURCE, RESULT, MEAN, PARTIALS, DIVISOR, WIDTH, FOLD, LANE_STEP, CHUNK, SPLITS, BATCH = range(1, 12)
KEPT, KEPT_STEPS, RESULT_STEPS, REDUCED, REDUCED_STEPS = range(12, 27, 3)
MOST_LANES = 1024
# A chunk's summary: its pivot, total, squares and scale.
PARTIAL_WORDS = 4
MERGED_TOGETHER = 16
