import csv
import json
import math
from dataclasses import replace
from io import BytesIO, StringIO

import numpy as np
import pytest
from jsonschema import Draft202012Validator
from openpyxl import load_workbook

from core.errors import InputError
from core.report.exports import FORMATS, as_xlsx, rule_table
from core.report.exports.about import about
from core.report.exports.as_json import SCHEMA
from core.tree.model import Override
from core.tree.override import override
from core.tree.simplify import simplify
from core.tree.storage import tree_from_json
from tests.report.exports.trees import NAMES, assert_same_answers, exported, probes, sample

SHALLOW = [name for name in NAMES if name != "deep"]
VALIDATOR = Draft202012Validator(json.loads(SCHEMA.read_text()))


def csv_rows(content, **options):
    return list(csv.reader(StringIO(content.decode("utf-8-sig"), newline=""), **options))


@pytest.mark.parametrize("name", SHALLOW)
def test_json_fits_its_schema_and_loads_again(name):
    content = exported(name, ".json")
    VALIDATOR.validate(json.loads(content))
    assert FORMATS[".json"].write(tree_from_json(content)) == content


@pytest.mark.parametrize("change", [{"version": 2}, {"kinds": ["leaf"]}, {"box": [[1]]}, {"x": 1}])
def test_the_schema_refuses_a_damaged_tree(change):
    VALIDATOR.check_schema(VALIDATOR.schema)
    assert not VALIDATOR.is_valid(json.loads(exported("clip", ".json")) | change)


@pytest.mark.parametrize("name", [name for name in SHALLOW if name != "awkward"])
def test_exactly_one_row_holds_at_each_point_and_gives_its_action(name):
    tree, points = sample(name), probes(name)
    points = points[tree.domain.contains(points)]
    rows = [row for row in csv_rows(exported(name, ".csv"))[1:] if row[0] != "note"]
    tests = [compile(row[2].replace("anywhere in the domain", "1"), "", "eval") for row in rows]
    leaves, actions, outputs = [], [], tree.signature.outputs
    for point in points.tolist():
        names = dict(zip(tree.signature.names, point, strict=False), tanh=math.tanh)
        (row,) = [row for row, test in zip(rows, tests, strict=True) if eval(test, names)]
        leaves.append({"outside": -1, "open": -2}.get(row[0]) or int(row[1]))
        if row[0] == "rule":
            actions += [eval(text.split(" = ")[1], names) for text in row[3 : 3 + len(outputs)]]
    assert_same_answers(tree, points, leaves, actions, tree.tolerance)


def test_a_rule_leaves_out_the_tests_that_do_not_bound_it():
    rules = [row for row in csv_rows(exported("deep", ".csv")) if row[0] == "rule"]
    assert [row[2].count("(") for row in rules] == [1, *[2] * (len(rules) - 2), 1]


@pytest.mark.parametrize("name", ["clip", "partial", "conditions", "wide", "awkward"])
def test_the_workbook_holds_what_the_csv_does_with_every_digit(name):
    tree, book = sample(name), load_workbook(BytesIO(exported(name, ".xlsx")))
    cells = list(book["Rules"].values)
    rows = [row for row in csv_rows(exported(name, ".csv")) if row[0] != "note"]
    for own, texts in zip(cells, rows, strict=True):
        for cell, text in zip(own, texts, strict=True):
            read = text.replace(";'@", ";@") if isinstance(cell, str) else text and float(text)
            assert read == ("" if cell is None else cell)
    weights = [row[-tree.maps[0].size :] for row in cells if row[0] == "rule"]
    np.testing.assert_array_equal(weights, tree.maps.reshape(tree.leaf_count, -1))
    assert all(cell.data_type != "f" for sheet in book for row in sheet for cell in row)


@pytest.mark.parametrize("delimiter", ",;")
def test_no_text_in_the_csv_starts_a_formula(delimiter):
    cells = [c for row in csv_rows(exported("awkward", ".csv"), delimiter=delimiter) for c in row]
    assert any("母线" in cell for cell in cells)
    for cell in cells:
        assert not cell.startswith(tuple("=+-@")) or math.isfinite(float(cell))


def test_conditions_too_long_for_a_cell_continue_in_the_next_row(monkeypatch):
    whole = [row[2] for row in rule_table.table(sample("clip")).texts]
    monkeypatch.setattr(rule_table, "CELL_CHARACTERS", 100)
    rows = rule_table.table(sample("clip")).texts
    assert len(rows) > len(whole) and max(len(row[2]) for row in rows) <= 100
    assert [" and ".join(r[2] for r in rows if r[1] == str(i)) for i in range(len(whole))] == whole


def test_a_table_past_a_limit_is_refused_and_not_cut(monkeypatch):
    monkeypatch.setattr(as_xlsx, "MOST_ROWS", 3)
    with pytest.raises(InputError, match="as CSV"):
        FORMATS[".xlsx"].write(sample("clip"))
    monkeypatch.setattr(rule_table, "MOST_TERMS", 100)
    with pytest.raises(InputError, match="as JSON"):
        FORMATS[".csv"].write(sample("wide"))


def words(content, suffix):
    if suffix == ".xlsx":
        return " ".join(row[0] for row in load_workbook(BytesIO(content))["About"].values)
    return content.decode()


@pytest.mark.parametrize("suffix", [suffix for suffix in FORMATS if suffix != ".json"])
def test_every_export_says_what_it_stands_for(suffix):
    tree = sample("approximate")
    meaning = replace(tree.signature.meaning, unit="Mvar", sign="absorbs", mode="setpoint")
    tree = replace(tree, signature=replace(tree.signature, meaning=meaning))
    text = words(FORMATS[suffix].write(tree), suffix)
    bound = f"APPROXIMATE: within {float(tree.error_bound)!r} Mvar"
    for part in (bound, tree.origin.digest, "from 0.8 to 1.2", "A positive action: absorbs"):
        assert part in text
    partial = words(exported("partial", suffix), suffix)
    assert f"PARTIAL: it has no answer in {sample('partial').open_count} open" in partial
    assert "Exact" not in text + partial
    edited = words(exported("edited", suffix), suffix)
    for part in ("EDITED", "Override 1: where obs", "0.25; act", "(1 ", "Override 2: where obs"):
        assert part in edited


def test_overrides_outlast_json_and_say_when_simplifying_has_blurred_them():
    tree = tree_from_json(exported("edited", ".json"))
    assert tree.overrides[0] == Override("obs_0 < 0.9", (0.25, "2 * (1 - obs_1)"))
    assert "only approximately" not in " ".join(about(tree))
    short = tree_from_json(FORMATS[".json"].write(simplify(tree, 1.0)))
    assert " ".join(about(short)).count("only approximately") == 2


def test_a_file_that_does_not_list_its_overrides_opens_unchanged_and_stays_honest():
    document = json.loads(exported("edited", ".json"))
    del document["approximation"]["overrides"]
    tree = tree_from_json(json.dumps(document))
    assert json.loads(FORMATS[".json"].write(tree)) == document
    later = tree_from_json(FORMATS[".json"].write(override(tree, "obs_0 > 1.15", [0, 0])))
    for each in (later, simplify(later, 1.0)):
        assert "older overrides" in " ".join(about(each)) and len(each.overrides) == 1
