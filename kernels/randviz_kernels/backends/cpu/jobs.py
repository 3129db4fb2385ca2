"""The layout of jobs: arrays of 64-bit words that Python writes and the kernels read."""

# Sharing another job's tasks between threads. `THREAD_NUMBER` is a function that tells a thread its
# number, or 0. Each thread's counter of started tasks has a cache line to itself.
TEAM_KERNEL, TEAM_JOB, TASKS, THREADS, THREAD_NUMBER, ARRIVED = range(6)
COUNTERS, COUNTER_PITCH = 16, 8

# Sampling `COUNT` neighbouring elements, of which the first is number `FIRST` of the stream.
# `PAST_CACHE` is 1 if the output should be written with streaming stores.
# After `OUT` comes a word for each parameter: a scalar's bits, or a tensor's address.
INVALID, FIRST, PAST_CACHE, COUNT, KEY, STREAM, OUT = range(7)
SAMPLING_WORDS = 56
# Large enough to hide the cost of waking a thread; a multiple of every kernel's step.
TASK_ELEMENTS = 2**13

# Sampling with strides: a sampling job, then these words, the sizes (innermost first), and for
# each tensor its place in the sampling job, its element size and its strides in bytes.
KERNEL, RANK, TENSORS, SIZES = range(SAMPLING_WORDS, SAMPLING_WORDS + 4)

# Reducing. A tile is up to `WIDTH` of the `COLUMNS` outputs along one axis. The `INPUTS` of each
# are cut into `SPLITS` chunks of `CHUNK`, and a task is `BATCH` of all the tiles' `CHUNKS`.
SOURCE, RESULT, MEAN, PARTIALS, DIVISOR = range(5)
COLUMNS, WIDTH, INPUTS, SPLITS, CHUNK, BATCH, CHUNKS = range(5, 12)
# A tile's lanes span `FOLD` inputs of each output. The steps are in bytes.
FOLD, COLUMN_STEP, RESULT_STEP = range(12, 15)
# Three words each, outermost first: the grid of tiles with its steps, then the reduced axes.
TILES, TILE_SOURCES, TILE_RESULTS, TILE_COLUMNS, REDUCED, REDUCED_STEPS = range(15, 33, 3)
# Last, if there are several splits, a word for each tile counts its finished chunks. They start
# a cache line later, so that writing them does not take the rest from the other threads.
FINISHED = 41
