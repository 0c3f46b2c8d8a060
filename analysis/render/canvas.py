"""The look that all figures share, and their two files: a titled PNG, and a bare PDF for a paper."""

from __future__ import annotations

import io
import tempfile
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from fontTools import subset
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.transforms import Bbox

from analysis.wording import printable

DPI = 130
DEFAULT_FONT, SMALL_FONT = "DejaVuSans.ttf", "pace-bench Sans"
USUAL_CHARACTERS = "".join(map(chr, range(32, 127))) + "−†‡…×³ρπ◆"
# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
BLUE, VERMILION, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "#666666"
COLOURS = ("#56B4E9", BLUE, GREEN, "#E69F00", "#CC79A7", "#000000", GREY, "#8C6D31")
MARKERS = "osv^PX<>"
STYLE: Any = {
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
    "text.usetex": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,  # or each drawing would measure the axes to place the title
    "xtick.bottom": False,  # the grid marks the ticks
    "ytick.left": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#E8E8E8",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}


@contextmanager
def styled() -> Iterator[None]:
    """Context manager inside which figures are drawn and rendered."""
    font, families = Path(font_manager.findfont(font_manager.FontProperties())), matplotlib.rcParams["font.family"]
    if font.name == DEFAULT_FONT:  # and not one that the user's matplotlibrc chose
        _register_small_font(font)
        families = [SMALL_FONT, *families]
    with matplotlib.rc_context(STYLE | {"font.family": families}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables still spell such a name
        yield


@cache
def _register_small_font(whole: Path) -> tempfile.TemporaryDirectory[str]:
    """Every PDF embeds a part of its font. Cutting that from the whole font takes longer than drawing the figure."""
    options = subset.Options(layout_features=[], name_IDs=["*"], notdef_outline=True)
    options.drop_tables += ["FFTM", "MATH", "GDEF", "GPOS", "GSUB"]
    options.legacy_kern = True
    font = subset.load_font(str(whole), options)
    cutter = subset.Subsetter(options)
    cutter.populate(text=USUAL_CHARACTERS)
    cutter.subset(font)
    names = {1: SMALL_FONT, 4: SMALL_FONT, 6: "PaceBenchSans", 16: SMALL_FONT}  # by their numbers in a font file
    for record in font["name"].names:
        record.string = names.get(record.nameID, record.string)
    folder = tempfile.TemporaryDirectory()  # the cache keeps it until the process ends
    font.save(Path(folder.name, "small.ttf"))
    font_manager.fontManager.addfont(str(Path(folder.name, "small.ttf")))
    return folder


def canvas(width: float, height: float) -> Figure:
    """Return a figure of about `width` by `height` inches."""
    return Figure(figsize=(max(width, 6), min(height, 40) + 0.2), dpi=DPI)


def render(figure: Figure, title: str, setup: str) -> tuple[bytes, bytes]:
    """Return the PNG, which has the title and the setup above the plots, and the PDF, which has neither."""
    plots = Bbox.from_bounds(0, 0, *figure.get_size_inches())
    texts = len(figure.texts)
    png, pdf = to_png(figure, title, setup), io.BytesIO()
    for heading in figure.texts[texts:]:
        heading.remove()
    figure.savefig(pdf, format="pdf", bbox_inches=plots, metadata={"CreationDate": None})
    return png, pdf.getvalue()


def to_png(figure: Figure, title: str, setup: str) -> bytes:
    width, height = figure.get_size_inches()
    top = height + 0.05
    for text, size, colour in (setup, 7, GREY), (title, 10, "black"):
        lines = textwrap.wrap(printable(text), int(width * 130 / size))
        look: dict[str, Any] = {"ha": "center", "va": "bottom", "fontsize": size, "color": colour}
        figure.text(width / 2, top, "\n".join(lines), transform=figure.dpi_scale_trans, **look)
        top += len(lines) * size / 60 + 0.04
    figure.set_figheight(top)
    # Laid out here: a figure with its own layout engine is drawn twice for every file.
    agg = FigureCanvasAgg(figure)
    bottom = max((legend.get_window_extent().y1 / DPI for legend in figure.legends), default=0)
    layout = TightLayoutEngine(pad=0.5, w_pad=1, h_pad=1, rect=(0, bottom / top, 1, height / top))
    ticks = _y_ticks(figure)
    layout.execute(figure)
    if _y_ticks(figure) != ticks:  # taller axes get finer ticks, whose labels may be wider
        layout.execute(figure)
    png = io.BytesIO()
    agg.print_png(png, metadata={"Software": None}, pil_kwargs={"compress_level": 4})
    return png.getvalue()


def _y_ticks(figure: Figure) -> list[list[float]]:
    return [list(axes.get_yticks()) for axes in figure.axes]
