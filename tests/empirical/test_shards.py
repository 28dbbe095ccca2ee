"""A dataset in shards: its pieces, its samples, its rounds, and the single job beside it."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from project import ROOT, Project, dataset, rules
from truth import assert_relative

import kbpipe
from kbpipe.api.estimate import request_from
from kbpipe.empirical.shards import Merge, PrioritySample, ResidualDraws, pass_shard, survey_file
from kbpipe.pipeline.plan import Plan
from kbpipe.readers.files import Place
from kbpipe.readers.rows import Chunking, read_chunks, read_whole
from kbpipe.results.compare import differences
from kbpipe.results.tables import score_columns, write_frame, write_spectrum

pytestmark = pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")
NORMAL = np.random.default_rng(0).standard_normal((3000, 2))


def in_shards(path, kernel="rbf", shards=3, **keys):
    """The jobs' work in one process. Also the scores of the first rows."""
    request = request_from(kernel, None, **keys)
    survey, excerpts, own = survey_file(str(path), request, shards, 500, 10)
    while True:
        passes = (pass_shard(str(path), request, survey, own, k) for k in range(shards))
        merge = Merge(request, survey, own, passes)
        if not (own := merge.further_round()):
            finished = merge.finished(excerpts)
            return kbpipe.Spectrum(finished.findings, request), finished.scores


def test_shards_code_labels_as_one_job_does_even_a_level_of_the_last_rows(tmp_path):
    site = np.where(NORMAL[:, 0] + NORMAL[::-1, 1] > 0, "north", "south").astype(object)
    site[-300:], site[7] = "east", None
    frame = pd.DataFrame({"a": 9 * NORMAL[:, 0], "site": site, "b": NORMAL[:, 1] + NORMAL[:, 0]})
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    keys = {"categorical": "site", "standardize": True, "drop_missing": True, "center": True}
    sharded, _ = in_shards(path, top=3, tol=1e-5, **keys)
    whole = kbpipe.estimate_spectrum(path, top=3, tol=1e-5, **keys)
    assert sharded.info["levels"] == whole.info["levels"] == {"site": ["east", "north", "south"]}
    assert_relative(sharded.table.eigenvalue, whole.table.eigenvalue, 1e-4)
    ours, theirs = sharded.loadings(), whole.loadings()
    np.testing.assert_allclose(ours.correlation, theirs.correlation, atol=1e-3)
    assert_relative(ours.upper - ours.lower, theirs.upper - theirs.lower, 0.05)


def saved(rows, folder):
    np.save(folder / "rows.npy", rows)
    return folder / "rows.npy"


def files(folder):
    frame = pd.DataFrame(NORMAL[:200], columns=["a", "b"]).assign(note="x")
    frame.loc[[3, 70, 71], "b"], frame.loc[::7, "note"] = np.nan, 'two\n"lines"'
    frame.to_parquet(folder / "one.parquet", row_group_size=33)
    for k, start in enumerate([0, 10, 130]):
        (folder / "parts" / f"year={k}").mkdir(parents=True)
        own = frame[start : [10, 130, 200][k]].astype({"a": "float64" if k else "float32"})
        own.to_parquet(folder / "parts" / f"year={k}" / "part.parquet", index=False)
    text = frame.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    (folder / "saved.csv").write_text(f"A title\n\n{text}\n", "utf-8-sig", newline="")
    saved(frame[["a", "b"]].to_numpy(), folder)
    lists = [None if 21 <= k < 63 else row for k, row in enumerate(NORMAL[:200])]
    pd.DataFrame({"embedding": lists, "note": "x"}).to_parquet(folder / "lists.parquet")
    (folder / "thousands.csv").write_text("a;b\n" + "1,5;2\n" * 21 + "1.234;3\n" * 179)
    (folder / "quoted.csv").write_text("a,b\n" + '"1,5",2\n' * 21 + "1.234,3\n" * 179)


@pytest.mark.parametrize(
    "name",
    [
        "one.parquet",
        "parts",
        "saved.csv",
        "rows.npy",
        "lists.parquet",
        "thousands.csv",
        "quoted.csv",
    ],
)
def test_any_cut_into_pieces_gives_the_rows_of_the_whole_file(name, tmp_path):
    files(tmp_path)
    path, request = str(tmp_path / name), request_from("rbf", None, drop_missing=True)
    whole, chunking = read_whole(path, request), Chunking.of(path, request, 21)
    cuts = [Place(), *(after for _, after in read_chunks(path, request, chunking, Place()))]
    spans = [(cuts[0], cuts[1]), (cuts[1], cuts[1]), (cuts[1], cuts[5]), (cuts[5], cuts[-1])]
    read = [chunk for span in spans for chunk, _ in read_chunks(path, request, chunking, *span)]
    assert np.array_equal(np.vstack([chunk.rows for chunk in read]), whole.rows)
    assert np.array_equal(np.concatenate([chunk.row_numbers for chunk in read]), whole.row_numbers)
    assert chunking.columns == whole.columns


@pytest.mark.parametrize(
    ("column", "early", "late", "message"),
    [
        ("b", 1.5, "", r"missing in 'b' \(200\), first in row 501 \(line 502\)"),
        ("b", 1.5, "word", "row 501"),
        ("b", "", 1.5, "'b' is empty in the first rows"),
        ("b", "word", 1.5, "'b' is text in the first rows"),
        ("b", True, 2, "both numbers and true and false"),
        ("b", 1, "1,234", "decimal comma or a thousands one"),
        ("b", 1, "1,5", "set decimal to ','"),
        ("b", "1,5", "1.5", "row 501.*'1.5' is not a number"),
    ],
)
def test_a_fault_in_a_late_piece_is_named(column, early, late, message, tmp_path):
    frame = pd.DataFrame({"a": np.arange(700) % 7, column: [early] * 500 + [late] * 200})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    with pytest.raises(kbpipe.InputError, match=message):
        in_shards(tmp_path / "rows.csv")


def test_a_named_range_index_is_no_column_of_some_pieces(tmp_path):
    for name, rows in (("a", NORMAL[:50]), ("b", NORMAL[50:120])):
        frame = pd.DataFrame(rows, columns=["a", "b"]).rename_axis("id")
        frame.to_parquet(tmp_path / f"{name}.parquet")
    path, request = str(tmp_path), request_from("rbf", None)
    read = read_chunks(path, request, Chunking.of(path, request, 50), Place())
    assert np.array_equal(np.vstack([chunk.rows for chunk, _ in read]), NORMAL[:120])


def test_a_faulty_row_is_named_by_its_place_in_the_file(tmp_path):
    rows = NORMAL[:700].copy()
    rows[510] = 99
    with pytest.raises(kbpipe.InputError, match=r"counting from row 501.*row 11 has a larger"):
        in_shards(saved(rows, tmp_path), "linear", diagonal_bound=100)


def test_a_sorted_file_gets_the_warnings_of_a_single_job(tmp_path):
    shares = np.repeat([99.9, 100, 100.1], [1200, 900, 900])
    path = saved(np.column_stack([NORMAL[:, 0], shares, np.arange(3000)]), tmp_path)
    keys = {"standardize": True, "top": 2, "kernel": {"name": "rbf", "gamma": 0.2}}
    warnings = in_shards(path, **keys)[0].info["warnings"]
    assert warnings[:2] == kbpipe.estimate_spectrum(path, **keys).info["warnings"][:2]
    assert "a row number" in warnings[0] and "rounded shares" in warnings[1]


def test_joined_draws_follow_the_residual():
    generator, parts = np.random.default_rng(0), [ResidualDraws.empty(20_000, 1) for _ in "ab"]
    for part, labels, residual in [(0, [0, 1], [1, 0]), (0, [2], [3]), (1, [3, 4], [2, 4])]:
        parts[part].add(np.array(labels)[:, None], np.array(residual, float), generator)
    parts[0].join(parts[1], generator)
    shares = np.bincount(parts[0].rows[:, 0].astype(int)) / 20_000
    assert shares == pytest.approx([0.1, 0, 0.3, 0.2, 0.4], abs=0.012)


def test_a_priority_sample_is_unbiased():
    generator, values, sums = np.random.default_rng(0), np.arange(1.0, 41), []
    for _ in range(2000):
        sample = PrioritySample.empty(10, 1)
        for piece in np.split(values, 2):
            sample.add(piece[:, None], np.sqrt(piece), generator)
        sums.append(sample.rows[:, 0] @ sample.stands_for)
    assert len(sample.rows) == 10
    assert abs(np.mean(sums) - values.sum()) < 3 * np.std(sums) / 2000**0.5


@pytest.mark.parametrize(
    ("kernel", "keys", "sampled"),
    [
        ({"name": "rbf", "gamma": "median"}, {"standardize": True, "center": True}, False),
        ({"name": "rbf", "gamma": "median"}, {"tune_on": "pilot"}, True),
        ("linear", {"center": True}, True),
    ],
)
def test_shards_agree_with_one_job(kernel, keys, sampled, tmp_path, monkeypatch):
    if sampled:
        monkeypatch.setattr("kbpipe.empirical.shards._MOMENT_ROWS", 900)
    rows = NORMAL * [1, 3] + 1e4
    keys = keys | {"top": 2 if kernel == "linear" else 6}
    one = kbpipe.estimate_spectrum(rows, kernel, solver="cholesky", tol=1e-9, **keys)
    many, scores = in_shards(saved(rows, tmp_path), kernel, **keys)
    a, b = one.table, many.table
    assert (abs(a.eigenvalue - b.eigenvalue) <= a.numerical_error + b.numerical_error).all()
    assert (b.numerical_error <= 0.01 * b.eigenvalue).all()
    assert many.info["guarantee"] == one.info["guarantee"]
    for kind in ("", "approx_"):
        width = (a[f"{kind}upper"] - a[f"{kind}lower"]).fillna(a.eigenvalue - a.lower)
        for end in (f"{kind}lower", f"{kind}upper"):
            assert a[end].isna().equals(b[end].isna())
            slack = 4 * b.numerical_error + (0.1 if sampled else 0.01) * width
            assert not (abs(a[end] - b[end]) > slack).any()
    own, theirs = many.summary(), one.summary()
    shares = many.variance_share(2), one.variance_share(2)
    assert_relative(*(share.upper - share.lower + 1e-9 for share in shares), 0.3)
    assert (abs(own.value - theirs.value) <= own.numerical_error + theirs.numerical_error).all()
    assert_relative(many.stability().angle[:2], one.stability().angle[:2], 0.4)
    assert_relative(scores[:10, 0], one.transform()[:10, 0], 0.02)


def test_compare_allows_what_shards_change_and_only_beside_a_single_job(tmp_path):
    one = kbpipe.estimate_spectrum(NORMAL[:500] * [1, 0.5], {"name": "rbf", "gamma": 1 / 7}, top=3)
    table, scores, angles = one.table, one.transform(), one.stability()

    def stored(name, shards, share=0.0, gamma=1 / 7):
        """The results, moved by this share of what shards may change."""
        folder = tmp_path / name / "datasets" / "d"
        folder.mkdir(parents=True)
        info = one.info | {"width": {"gamma": gamma}, "solver_details": shards}
        moved = table.assign(
            upper=table.upper + 0.1 * share * (table.upper - table.lower),
            approx_lower=table.approx_lower
            - 0.1 * share * (table.approx_upper - table.approx_lower),
        )
        write_spectrum(folder / "spectrum.parquet", moved, info, {})
        kept = scores[:100] * [1, -1, 1] if share else scores
        others = {
            "scores": pd.DataFrame(score_columns(np.arange(len(kept)), kept * max(share, 1))),
            "stability": angles.assign(angle=angles.angle * (1 + 0.4 * share)),
            "landmarks": pd.DataFrame(
                {"count": [1], "row": int(9 * share), "left": 0.5, "uniform_left": 0.6}
            ),
        }
        for kind, frame in others.items():
            write_frame(folder / f"{kind}.parquet", kind, frame, {})
        return tmp_path / name

    def differing(*folders):
        return {
            line.split("/")[2].split()[0][:-9] + " " + line.split()[1]
            for line in differences(*folders)
        }

    single, sharded = stored("single", {}), stored("sharded", {"shards": 2})
    near = stored("near", {"shards": 2}, 0.8, 1 / 7 + 1e-15)
    assert not differing(single, near) and not differing(near, single)
    past = {"spectrum width", "spectrum upper", "spectrum approx_lower", "stability angle"}
    far = stored("far", {"shards": 2}, 4, 1 / 7 + 1e-8)
    assert past | {"scores score1"} <= differing(single, far)
    assert past | {"landmarks row"} <= differing(sharded, near)


def test_a_cluster_that_the_pilot_missed_adds_a_round(tmp_path, monkeypatch):
    monkeypatch.setattr("kbpipe.empirical.shards._SEARCHED_ROWS", 150)
    monkeypatch.setattr("kbpipe.empirical.shards._MOMENT_ROWS", 0)
    rows = np.vstack([NORMAL[:, :1] / 10, np.full((3, 1), 50.0)])
    many, _ = in_shards(saved(rows, tmp_path), top=3)
    assert many.info["solver_details"]["passes"] == 2
    # The three far rows are a block of their own, and their count has a binomial spread.
    third = many.table.iloc[2]
    assert abs(third.eigenvalue - 3 / 3003) <= third.numerical_error <= 0.01 * third.eigenvalue
    assert third.approx_upper > 5 / 3003 and third.flag


@pytest.mark.parametrize("center", [False, True])
def test_the_envelope_lies_above_the_matrix_whatever_the_guide(center, tmp_path):
    """The split interval's upper end rests on this."""
    path, request = (
        str(saved(NORMAL[:400], tmp_path)),
        request_from("rbf", None, top=3, center=center),
    )
    survey, _, own = survey_file(path, request, 1, 500, 10)
    poor = np.linalg.qr(own.guide[:, :4] + 0.02)[0]
    own = replace(own, guide=poor, guide_values=own.guide_values[:4], centre=0.7 * own.centre)
    merge = Merge(request, survey, own, [pass_shard(path, request, survey, own, 0)])
    features = merge.factor.pivots.features(NORMAL[:400])
    shifts, scores = own.centre @ features, (features.T - own.centre) @ poor
    matrix = (
        merge.weighted.kernel(NORMAL[:400]) - shifts - shifts[:, None] + own.centre @ own.centre
    )
    excess = np.linalg.eigvalsh(matrix - scores @ scores.T)[-1] / 400
    assert excess <= merge.envelope().error <= 1.02 * excess


def test_a_slowly_falling_spectrum_is_refused_by_the_first_job(tmp_path):
    path = saved(np.random.default_rng(0).standard_normal((2000, 30)), tmp_path)
    with pytest.raises(kbpipe.InputError, match=r"falls too slowly.*limit is 142,857 rows"):
        survey_file(str(path), request_from("rbf", None, top=40, max_rank=100), 2, 500, 10)


def test_the_size_decides_unless_the_config_does(tmp_path, monkeypatch):
    def shards(**keys):
        entry = dataset(**{"path": str(saved(NORMAL, tmp_path))} | keys)
        own = Plan({"studies": [], "datasets": [entry]}, ROOT).datasets["d"].sharding
        return own and own.shards

    assert (shards(), shards(shard_size=1000)) == (None, 3)
    monkeypatch.setattr("kbpipe.base.limits.SHARD_ROWS", 700)
    assert (shards(), shards(shard_size=0), shards(series=True)) == (5, None, None)
    with pytest.raises(kbpipe.InputError, match="shard_size: can't go with groups"):
        shards(shard_size=10, groups="1")
    (tmp_path / "rows.csv.gz").write_bytes(b"packed")
    with pytest.raises(kbpipe.InputError, match="can't be read in parts"):
        shards(shard_size=10, path=str(tmp_path / "rows.csv.gz"))


@pytest.mark.long
def test_the_workflow_adds_a_round_and_redoes_only_a_lost_shard(tmp_path):
    project = Project.fresh(tmp_path / "project")
    # A small sample for the first pivots, which then miss the far rows.
    source = project.folder / "kbpipe" / "empirical" / "shards.py"
    source.write_text(source.read_text().replace("= 200_000,", "= 150,"))
    rows = np.vstack([NORMAL[:, :1] / 10, np.full((3, 1), 50.0)])
    saved(rows, project.folder)
    project.configure(datasets=[dataset(path="rows.npy", shard_size=2000)])
    target = "results/datasets/d/spectrum.parquet"

    def third():
        return project.table("d", "spectrum", "datasets").eigenvalue[2]

    assert {"merge/d/round1", "merge/d/round2"} < project.jobs_of_run(target)
    assert_relative(third(), 3 / 3003, 0.01)
    (project.results / "cache" / "passes" / "d" / "round2_shard1.parquet").write_bytes(b"lost")
    jobs = project.jobs_of_run(target)
    assert {job for job in jobs if "shard" in job} == {"dataset_shard/d/round2_shard1"}
    assert "pilot" not in rules(jobs)

    shutil.rmtree(project.results / "cache")
    saved(NORMAL[:, :1] / 10, project.folder)
    assert "merge/d/round2" not in project.jobs_of_run(target)
    assert third() < 0.5 * 3 / 3003
    # The deleted second round was made from these very rows, and the findings were not.
    saved(rows, project.folder)
    project.run(target)
    assert_relative(third(), 3 / 3003, 0.01)
