"""Everything that Voltleaf says about a tree, as plain text."""

from core.report.wording.cards import Card, accuracy, action_text, card, node_title, small_print
from core.report.wording.conditions import rule_conditions, test_text, test_texts
from core.report.wording.names import (
    action_title,
    domain_facts,
    input_title,
    meaning_facts,
    sign_words,
)
from core.report.wording.numbers import counted, number, percent
from core.report.wording.sentence import summary

__all__ = [
    "Card",
    "accuracy",
    "action_text",
    "action_title",
    "card",
    "counted",
    "domain_facts",
    "input_title",
    "meaning_facts",
    "node_title",
    "number",
    "percent",
    "rule_conditions",
    "sign_words",
    "small_print",
    "summary",
    "test_text",
    "test_texts",
]
