"""The columns of the stored tables, with their types and whether they may be null."""

import pyarrow as pa

FORMAT_VERSION = 1

CLAIM_COLUMNS = ["study", "id", "source", "claim", "measured", "criterion", "verdict"]


def _required(name: str, dtype: pa.DataType) -> pa.Field:
    return pa.field(name, dtype, nullable=False)


def _optional(name: str, dtype: pa.DataType) -> pa.Field:
    return pa.field(name, dtype, nullable=True)


_N = _required("n", pa.int64())
_I = _required("i", pa.int64())
_REPLICATE = _required("replicate", pa.int64())
_BOUND = _required("bound", pa.string())
_DELTA = _required("delta", pa.float64())
_ERROR_BOUND = _required("error_bound", pa.float64())
_EIGENVALUE = [
    _I,
    _required("eigenvalue", pa.float64()),
    _required("numerical_error", pa.float64()),
]
_INTERVAL = [_optional("lower", pa.float64()), _optional("upper", pa.float64())]
_TRUE_ERROR = _optional("true_error", pa.float64())
_FLAG = _required("flag", pa.string())
_LIMITS = [_I, _optional("r", pa.int64()), _ERROR_BOUND, *_INTERVAL]
_TERMS = [
    _required("r", pa.int64()),
    _required("relative_term", pa.float64()),
    _required("absolute_term", pa.float64()),
]

SCHEMAS: dict[str, pa.Schema] = {
    "eigenvalues": pa.schema(
        [_N, _REPLICATE, *_EIGENVALUE, _required("true_eigenvalue", pa.float64()), _TRUE_ERROR]
    ),
    "measured": pa.schema([_N, _REPLICATE, *_TERMS]),
    "bounds": pa.schema([_N, _BOUND, _DELTA, *_TERMS]),
    "optimal": pa.schema(
        [
            _N,
            _BOUND,
            _DELTA,
            _required("simultaneous", pa.bool_()),
            *_LIMITS,
            _optional("winner", pa.string()),
            _TRUE_ERROR,
        ]
    ),
    "tails": pa.schema([_N, _BOUND, _DELTA, _required("q", pa.int64()), _ERROR_BOUND]),
    "spectrum": pa.schema(
        [
            *_EIGENVALUE,
            *_INTERVAL,
            _optional("approx_lower", pa.float64()),
            _optional("approx_upper", pa.float64()),
            _required("resolved", pa.bool_()),
            _FLAG,
            _required("guarantee", pa.string()),
            _optional("estimate", pa.float64()),
        ]
    ),
    "summary": pa.schema(
        [
            _required("quantity", pa.string()),
            *(_optional(name, pa.float64()) for name in ("value", "numerical_error", "estimate")),
            *_INTERVAL,
            _FLAG,
            _optional("parameter", pa.float64()),
        ]
    ),
    "stability": pa.schema(
        [
            _required("q", pa.int64()),
            _optional("angle", pa.float64()),
            _required("stable", pa.bool_()),
        ]
    ),
    "landmarks": pa.schema(
        [
            *(_required(name, pa.int64()) for name in ("count", "row")),
            *(_optional(name, pa.float64()) for name in ("left", "uniform_left")),
        ]
    ),
    "contrast": pa.schema(
        [
            *(_required(name, pa.string()) for name in ("level", "reference")),
            _I,
            _optional("ratio", pa.float64()),
            *_INTERVAL,
            _FLAG,
            _optional("p_value", pa.float64()),
        ]
    ),
    # The rest live in the cache.
    "direct": pa.schema([_N, _BOUND, *_LIMITS]),
}

#: Columns that came after the first files of this format. Reading one of those adds them as nulls.
LATER_COLUMNS = {"spectrum": {"estimate"}, "eigenvalues": {"true_error"}, "optimal": {"true_error"}}
#: Kinds that came later. An older file may have one of these names, and hold something else.
LATER_KINDS = {"summary", "stability", "landmarks", "contrast"}
