from matplotlib.figure import Figure

from kbpipe.render.style import legend_below, panels
from kbpipe.results.tables import Results
from kbpipe.studies.data.coverage_plot import coverage_panel, covered


def draw(results: Results) -> Figure:
    figure, grid = panels(1, 2, height=3.1)
    cases = results.parts("data_scenarios")["dependent"].groupby("scenario", sort=False)
    for axes, (name, rows) in zip(grid, cases, strict=True):
        keyed, plain = rows[rows.keyed], rows[~rows.keyed]
        axes.plot(keyed.i, covered(keyed), "o-", label="covered with groups or series")
        axes.plot(plain.i, covered(plain), "s--", label="covered without the key")
        coverage_panel(axes, rows, title=f"{name}, $n$ = {rows.n.iloc[0]:,}")
    legend_below(figure, grid)
    return figure
