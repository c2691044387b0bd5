"""The tree, or its top, as a LaTeX document with one `forest` figure."""

from core.formula.printing import as_latex
from core.report import wording
from core.report.exports.about import one_line, wrapped
from core.report.exports.picture import Box, caption, formulas, top
from core.report.wording.cards import leaf_expression
from core.report.wording.names import action_symbol
from core.tree.model import ACTION, Tree

# TeX has no length above 5.7 m, and these keep the largest labels within that.
MOST_ENDS, MOST_LEVELS = 40, 24
_MOST_FORMULAS, _LONGEST_FORMULA = 8, 56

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
    widest = max(_width(line) for box in boxes for line in box.lines)
    if widest > _LONGEST_FORMULA:
        boxes = top(tree, MOST_ENDS * _LONGEST_FORMULA // widest, MOST_LEVELS)
    depths = [int(tree.depths[box.node]) for box in boxes]
    tints = sorted({box.fill[1:] for box in boxes})
    colours = [rf"\definecolor{{tint{tint}}}{{HTML}}{{{tint.upper()}}}" for tint in tints]
    lines = [_PREAMBLE, *colours, _FIGURE]
    for box, depth, following in zip(boxes, depths, [*depths[1:], 0], strict=True):
        lines.append("  " * (depth + 1) + f"[{_node(tree, box)}" + "]" * (depth + 1 - following))
    lines.append(r"\end{forest}\\[1ex]")
    lines += [rf"{_text(line)}\\" for line in wrapped(caption(tree, (b.node for b in boxes)))]
    return "\n".join([*lines, r"\end{tabular}", r"\end{document}", ""]).encode()


def _width(line: str) -> int:
    """In letters, at worst: one that the font lacks is printed as [U+6BCD]."""
    return sum(1 if sign < "\u0180" or sign in _ESCAPES else 10 for sign in line)


def _mathematics(tree: Tree, node: int) -> list[str] | None:
    """A rule's formulas, typeset. Mathematics does not wrap, so long ones stay text."""
    if tree.kinds[node] != ACTION or tree.signature.categories:
        return None
    texts = formulas(tree, node)
    if len(texts) > _MOST_FORMULAS or max(map(_width, texts)) > _LONGEST_FORMULA:
        return None
    lines, unit = [_text(wording.node_title(tree, node))], tree.signature.meaning.unit
    for output in range(len(texts)):
        value = leaf_expression(tree, node, output)
        symbol = _text(action_symbol(tree.signature, output))
        right = as_latex(value, lambda name: rf"\mbox{{{_text(name)}}}")
        lines.append(f"{symbol} $= {right}$" + f" {_text(unit or '')}".rstrip() * value.is_number)
    return lines


def _node(tree: Tree, box: Box) -> str:
    label = r"\\".join(_mathematics(tree, box.node) or map(_text, box.lines))
    options = [
        "rounded corners" if box.is_test else f"fill=tint{box.fill[1:]}",
        "dashed" if box.dashed else "",
        box.answer and f"answer={box.answer}",
    ]
    return ", ".join([f"{{{label}}}", *filter(None, options)])


def _text(line: str) -> str:
    return "".join(
        _ESCAPES.get(sign) or (sign if sign.isascii() else rf"\glyph{{{ord(sign):04X}}}{{{sign}}}")
        for sign in one_line(line)
    )
