"""The columns of the stored tables. A trailing ? marks a column that may be null."""

FORMAT_VERSION = 1

CLAIM_COLUMNS = ["study", "id", "source", "claim", "measured", "criterion", "verdict"]

_LIMITS = "i:int r:int? error_bound:float lower:float? upper:float?"

SCHEMAS = {
    "eigenvalues": "n:int replicate:int i:int eigenvalue:float numerical_error:float "
    "true_eigenvalue:float",
    "measured": "n:int replicate:int r:int relative_term:float absolute_term:float",
    "bounds": "n:int bound:text delta:float r:int relative_term:float absolute_term:float",
    "optimal": f"n:int bound:text delta:float simultaneous:bool {_LIMITS} winner:text?",
    "tails": "n:int bound:text delta:float q:int error_bound:float",
    "spectrum": "i:int eigenvalue:float numerical_error:float lower:float? upper:float? "
    "approx_lower:float? approx_upper:float? resolved:bool flag:text guarantee:text",
    # The rest live in the cache.
    "direct": f"n:int bound:text {_LIMITS}",
}


def fields(kind: str) -> list[tuple[str, str, bool]]:
    """(name, type, nullable) for each column."""
    pairs = (column.split(":") for column in SCHEMAS[kind].split())
    return [(name, dtype.rstrip("?"), dtype.endswith("?")) for name, dtype in pairs]
