"""The stated limits on input. config/README.md lists them for users."""

#: Rows of an n×n matrix that is formed whole.
DENSE_ROWS = 20_000
#: Rows with a target, for each of which the errors of all the fits are held.
TARGET_ROWS = 1_000_000
#: A factor with this share of the rows as its rank costs about a third of all the eigenvectors.
TARGET_RANK_SHARE = 0.5
#: Points of one replicate, for kernels that can be reduced in shards.
SAMPLED_POINTS = 10**9
#: Points of one replicate that must be held at once.
UNSHARDED_POINTS = 10**7
#: Points that one experiment stores, over all its sizes and replicates.
STORED_POINTS = 10**10
#: Eigenvalues of one experiment, which its summary holds in memory.
STORED_EIGENVALUES = 50_000_000
#: n, where only bounds are computed.
BOUND_SIZE = 10**15
#: Terms of a kernel with points, and of an abstract one.
TERMS = 5_000
ABSTRACT_TERMS = 100_000
REPLICATES = 100_000
#: Jobs of one experiment at one stage.
JOBS = 5_000
#: Points of one sweep.
SWEEP_POINTS = 500
#: The largest index i, and the largest r in bounds.parquet.
INDEX = 10_000
TABULATED_R = 10_000
#: Up to this many rows, LAPACK finds all the eigenpairs about as quickly as any way finds some.
ALL_PAIRS_ROWS = 800
#: Up to this many rows, `auto` gives eigenvalues that are exact but for rounding, whatever `tol`.
EXACT_ROWS = 2_000
#: Up to this many rows, the sums over the spectrum get all the eigenvalues.
ALL_VALUES_ROWS = 8_000
#: The most terms taken from an infinite series.
SERIES_TERMS = 2_000
#: Components computed past `top`, since its intervals also need the scores of their neighbours.
NEIGHBOURS = 30
#: For a user's rows: eigenvalues asked for, the rank of a factor, and rows × components for Krylov.
DATA_TOP = 2_000
RANK = 10_000
KRYLOV_ENTRIES = 10_000_000
#: The memory in which Krylov keeps tiles of the matrix. The others are made again in each pass.
KEPT_TILE_BYTES = 512_000_000
#: Features of one row, whose covariance the solver `features` forms whole.
FEATURES = 5_000
#: The last index with a split interval. Later ones have `chernoff` alone.
SPLIT_INDEX = 100
#: The last cut whose angle is computed, and the last component with loadings.
STABLE_CUT = 50
#: The loadings past those of the first three components.
LOADINGS = 200_000
#: Rows of a `population`, whose whole matrix each job solves.
POPULATION_ROWS = 5_000
#: Axes of a `covariance`'s box, and the eigenvalues that it can be asked to resolve.
BOX_AXES = 3
RESOLVED_EIGENVALUES = 1_000
#: Levels of the column under `by`.
LEVELS = 10
#: Levels of a column under `categorical`, and classes of a target.
CATEGORY_LEVELS = 200
#: Rows of each side that a contrast's test reads. Of more, it takes a random part.
TESTED_ROWS = 1_000
#: Paired rows that an alignment reads. Of more, it takes a random part.
ALIGNED_ROWS = 4_000
#: A forecast reads at most this many rows, which must hold so many rows, and groups or blocks.
FORECAST_ROWS, LEAST_FORECAST_ROWS, LEAST_FORECAST_UNITS = 2_000, 40, 8
#: Sizes of one forecast, and orders of the Vendi score.
FORECAST_SIZES = 100
#: A dataset is sharded unasked past this many rows, or past this many cells if it also has more
#: rows than `krylov` could ever take. These are also the default size of a shard.
SHARD_ROWS, SHARD_CELLS = 2_000_000, 200_000_000
LEAST_SHARDED_ROWS = 100
#: Cells of a sharded dataset: those read at a time, and those of each sample that a job holds.
CHUNK_CELLS, HELD_CELLS = 1_000_000, 8_000_000
#: Rounds of passes over the shards.
ROUNDS = 6
