"""The points of a sweep in one table, with a column for each swept key."""

from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.config.bounds import NOT_ERROR_BOUNDS
from kbpipe.config.sweeps import value_text
from kbpipe.empirical.answers.leave_one_out import standard_error
from kbpipe.empirical.intervals.approximate import normal_quantile
from kbpipe.results.tables import Results

#: The value of each swept key, by the point's folder.
Points = dict[str, dict[str, Any]]
_ENDS = ("estimate", "lower", "upper", "flag")


def _key_column(values: list[Any]) -> pd.Series:
    """Numbers stay numbers where all the values are; a list of one is that one."""
    values = [v[0] if isinstance(v, list) and len(v) == 1 else v for v in values]
    kinds = {type(value) for value in values}
    plain = kinds <= {int, float} or kinds == {bool}
    return pd.Series(values if plain else map(value_text, values))


def _stacked(points: Points, tables: list[pd.DataFrame]) -> pd.DataFrame:
    keys = next(iter(points.values()))
    swept = {key: _key_column([values[key] for values in points.values()]) for key in keys}
    leading = pd.DataFrame({"entry": list(points), **swept})
    repeated = leading.loc[leading.index.repeat(list(map(len, tables)))].reset_index(drop=True)
    body = pd.concat(tables, ignore_index=True)
    return repeated.join(body, rsuffix="_used")


def _rates(table: pd.DataFrame, same: list[str], column: str) -> pd.Series:
    """The least-squares slope of log `column` against log n, among rows that agree in `same`."""
    usable = table[table[column].between(0, np.inf, inclusive="neither")]
    least = usable.groupby([*same, "n"])[column].min()  # a bound may be given at several r
    logs = pd.DataFrame(
        {"x": np.log(least.index.get_level_values("n").astype(float)), "y": np.log(least)}
    )
    centred = logs - logs.groupby(same).transform("mean")
    sums = centred.mul(centred.x, axis=0).groupby(same).sum()
    slopes = (sums.y / sums.x.where(sums.x > 0)).rename("rate")
    return table[same].join(slopes, on=same).rate.astype(float)


def experiment_table(results: Results, points: Points) -> pd.DataFrame:
    table = _stacked(points, [results.parts(name, "summary")["curves"] for name in points])
    others = [key for key in next(iter(points.values())) if key != "sizes"]
    return table.assign(
        bound_rate=_rates(table, [*others, "i", "bound"], "error_bound"),
        observed_rate=_rates(table, [*others, "i"], "observed_error"),
    )


def _dataset_rows(results: Results, name: str) -> pd.DataFrame:
    parts = results.parts(name, "answers")
    about, whole = parts["about"], {}
    for row in parts["summary"].drop_duplicates("quantity").itertuples():
        whole[row.quantity] = row.value
        whole |= {f"{row.quantity}_{end}": getattr(row, end) for end in _ENDS}
        if row.quantity == "effective_dimension":
            whole["effective_dimension_ridge"] = row.parameter
    if "forecast" in parts:
        sizes = parts["forecast"].rows
        whole["forecast_rows"] = rows = max(sizes[np.isfinite(sizes)], default=np.inf)
        for row in parts["forecast"][sizes == rows].drop_duplicates("quantity").itertuples():
            whole[f"{row.quantity}_forecast"] = row.estimate
            whole |= {f"{row.quantity}_forecast_{end}": getattr(row, end) for end in _ENDS[1:]}
    whole["landmarks"] = len(parts["landmarks"]) or np.nan
    if "ridge" in parts:
        best = parts["ridge"].loc[parts["ridge"].leave_one_out.idxmin()]
        whole |= {"best_ridge": best.ridge, "leave_one_out": best.leave_one_out}
        whole["best_ridge_dimension"] = best.effective_dimension
        whole["leave_one_out_standard_error"] = best.standard_error
        whole["relevant_dimension"] = parts["facts"].relevant_dimension[0]
    whole["warnings"] = " ".join(about.value[about["item"] == "warning"])
    table = parts["table"].join(parts["stability"].drop(columns="q")).assign(**whole)
    table.insert(0, "n", results.metadata(name, "answers")["n"])
    return table


def dataset_table(results: Results, points: Points) -> pd.DataFrame:
    """A row for each point and index. What belongs to the whole spectrum is repeated in each."""
    table = _stacked(points, [_dataset_rows(results, name) for name in points])
    return (
        table.join(_behind_the_best(results, points), on="entry")
        if "best_ridge" in table
        else table
    )


def _behind_the_best(results: Results, points: Points) -> pd.DataFrame:
    """Each point's leave-one-out error beside the least among those with its rows and target.

    The same rows are hard for every point, so a difference is far surer than either error.
    """
    by_rows: dict[int, dict[str, tuple[Array, float]]] = {}
    for name in points:
        if "unit_errors" in (parts := results.parts(name, "answers")):
            facts, errors = parts["facts"].iloc[0], parts["unit_errors"].error.to_numpy()
            by_rows.setdefault(facts.checksum, {})[name] = errors, facts.delta
    rows = {}
    for alike in by_rows.values():
        best = min((errors for errors, _ in alike.values()), key=np.sum)
        for name, (errors, delta) in alike.items():
            behind, error = (errors - best).sum(), float(standard_error(errors - best))
            rows[name] = behind, error, behind <= normal_quantile(delta) * error
    columns = ["behind_best", "behind_best_standard_error", "like_best"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns)


def overview(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A row for each point, for the report."""
    if "stable" not in table:
        first = table[table.i == table.groupby("entry").i.transform("min")]
        last = first[first.n == first.groupby("entry").n.transform("max")]
        ranked = last.assign(aside=last.bound.isin(NOT_ERROR_BOUNDS))
        best = ranked.sort_values(["aside", "error_bound"], kind="stable").drop_duplicates("entry")
        shown = ["n", "i", "observed_error", "observed_rate", "bound", "error_bound", "bound_rate"]
        return best.sort_index()[[*keys, *shown, "entry"]].dropna(axis=1, how="all")
    safe = table[table.stable].groupby("entry").i.agg(lambda cuts: ", ".join(map(str, cuts)))
    rows = table.drop_duplicates("entry")
    rows = rows.assign(safe_cuts=rows.entry.map(safe).fillna("none"))
    size = ["effective_dimension_ridge", "effective_dimension", "effective_dimension_flag"]
    errors = []
    if "best_ridge" in rows:  # the size that matters is then that of the best fit
        size = ["best_ridge", "best_ridge_dimension"]
        rows = rows.assign(standard_error=rows.leave_one_out_standard_error)
        errors = ["relevant_dimension", "leave_one_out", "standard_error", "like_best"]
    ahead = ["forecast_rows", "vendi_forecast", "vendi_forecast_flag", "prediction_error_forecast"]
    size += [column for column in ahead if column in rows]
    shown = ["n", "safe_cuts", *errors, "vendi", "vendi_flag", *size, "landmarks", "guarantee"]
    return rows[[*keys, *shown, "warnings", "entry"]]
