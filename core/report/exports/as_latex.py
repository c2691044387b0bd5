"""The tree, or its top, as a LaTeX document with one `forest` figure."""

from core.report.exports.about import wrapped
from core.report.exports.picture import Box, caption, top
from core.tree.model import Tree

# TeX has no length above 5.7 m, and these keep the largest labels within that.
MOST_ENDS, MOST_LEVELS = 40, 24

_PREAMBLE = r"""\documentclass[border=8pt]{standalone}
\usepackage{iftex}
\usepackage{forest}
% \glyph{code}{letter} prints the letter, or its code where the font lacks it. For other scripts,
% use lualatex and choose a font that has them: \usepackage{fontspec}\setmainfont{...}
\ifPDFTeX
  \usepackage[T1]{fontenc}
  \usepackage{lmodern}
  \protected\def\glyph#1#2{\ifcsname u8:\detokenize{#2}\endcsname#2\else{[U+#1]}\fi}
\else
  \protected\def\glyph#1#2{\iffontchar\font"#1 #2\else{[U+#1]}\fi}
\fi"""

_FIGURE = r"""\begin{document}
\footnotesize
\begin{tabular}{@{}l@{}}
\begin{forest}
  for tree={draw, align=center, anchor=north, parent anchor=south, child anchor=north,
    tier/.option=level, l sep=26pt, s sep=12pt},
  answer/.style={edge label={node[midway, fill=white, inner sep=1pt, font=\scriptsize]{#1}}},"""

_ESCAPES = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    # Brackets and a star would belong to the line break before them; the others form ligatures.
    **{sign: f"{{{sign}}}" for sign in "[]*-,'`"},
    **{sign: f"${sign}$" for sign in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': r"\textquotedbl{}",
    "−": "$-$",
    "·": r"$\cdot$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "Δ": r"$\Delta$",
    "∞": r"$\infty$",
    "…": r"\dots{}",
}


def write(tree: Tree) -> bytes:
    boxes = top(tree, MOST_ENDS, MOST_LEVELS)
    depths = [int(tree.depths[box.node]) for box in boxes]
    tints = sorted({box.fill[1:] for box in boxes})
    colours = [rf"\definecolor{{tint{tint}}}{{HTML}}{{{tint.upper()}}}" for tint in tints]
    lines = [_PREAMBLE, *colours, _FIGURE]
    for box, depth, following in zip(boxes, depths, [*depths[1:], 0], strict=True):
        lines.append("  " * (depth + 1) + f"[{_node(box)}" + "]" * (depth + 1 - following))
    lines.append(r"\end{forest}\\[1ex]")
    lines += [rf"{_text(line)}\\" for line in wrapped(caption(tree, (b.node for b in boxes)))]
    return "\n".join([*lines, r"\end{tabular}", r"\end{document}", ""]).encode()


def _node(box: Box) -> str:
    label = r"\\".join(map(_text, box.lines))
    options = [
        "rounded corners" if box.is_test else f"fill=tint{box.fill[1:]}",
        "dashed" if box.dashed else "",
        box.answer and f"answer={box.answer}",
    ]
    return ", ".join([f"{{{label}}}", *filter(None, options)])


def _text(line: str) -> str:
    return "".join(
        _ESCAPES.get(sign) or (sign if sign.isascii() else rf"\glyph{{{ord(sign):04X}}}{{{sign}}}")
        for sign in line
    )
