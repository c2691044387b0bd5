import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from core.report.exports import FORMATS
from core.report.exports.about import one_line
from tests.report.exports.trees import AWKWARD, NAMES, built, exported, run, sample


def text_of(svg):
    texts = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return " ".join(" ".join(each.text for each in texts).split())


def drawn(name, suffix):
    content = exported(name, suffix)
    return text_of(run("dot", "-Tsvg", input=content).stdout if suffix == ".dot" else content)


@pytest.mark.parametrize("suffix", [".svg", ".dot"])
@pytest.mark.parametrize("name", NAMES)
def test_a_picture_shows_every_rule_or_says_that_it_does_not(name, suffix):
    tree, text = sample(name), drawn(name, suffix)
    count = sum(f"rule {rule} " in f"{text} ".lower() for rule in range(tree.leaf_count))
    assert (count < tree.leaf_count) == (name == "deep")
    assert (f"TOP OF THE TREE ONLY: it shows {count} of" in text) == (name == "deep")
    if name == "awkward":
        assert " ".join(one_line(AWKWARD).split()) in text


def test_yes_leads_to_where_the_test_holds():
    text = exported("deep", ".dot").decode()
    assert 'n0 [label="obs_0 > 0.80' in text and 'n1 [label="Rule 0' in text
    assert 'n0 -> n1 [label=" no"]' in text and 'n0 -> n2 [label=" yes"]' in text


def test_latex_compiles_and_names_stay_text(tmp_path):
    """One run of LaTeX for two figures: choices by name, and formulas as mathematics."""
    choices, tanh = sample("awkward"), built([2, 2, 1], "tanh")
    names = replace(choices.signature, categories=())
    formulas = FORMATS[".tex"].write(replace(tanh, signature=names))
    colours = b"".join(re.findall(rb"\\definecolor.*", formulas))
    body = colours + formulas.partition(rb"\begin{document}")[2]
    assert rb"\tanh{" in body
    source = exported("awkward", ".tex").replace(rb"\end{document}", body)
    (tmp_path / "tree.tex").write_bytes(source)
    run("pdflatex", "-halt-on-error", "-no-shell-escape", "tree.tex", cwd=tmp_path, input=b"")
    text = run("pdftotext", "tree.pdf", "-", cwd=tmp_path).stdout.decode()
    for part in (
        '=1+1 "q"',
        "<b>&lt;",
        "*/ /* ??/ \\N #$%{{x}}",
        "Süd",
        "[U+6BCD]",
        "Rule 0",
        "tanh",
    ):
        assert part in text
