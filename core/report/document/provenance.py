"""The last section: what the report was made from, and how to make it again."""

import shlex
from collections.abc import Iterator, Sequence
from hashlib import file_digest, sha256
from pathlib import Path

import numpy as np

from core.report import wording
from core.report.document.model import TONES, Block, Facts, Text
from core.report.document.subject import Subject
from core.report.wording.proofs import certificate_sentence

_LINE = 88
_VERDICTS = {"holds": "proven", "differs": "violated"}


def file_hashes(paths: Sequence[Path]) -> list[tuple[str, str]]:
    """A study's folder stands for those of its files that a report reads."""
    patterns = ("study.json", "*.onnx", "log.csv", "grid.json", "scenario.toml")
    hashes = []
    for path in paths:
        inside = [each for pattern in patterns for each in sorted(path.glob(pattern))]
        for each in filter(Path.is_file, inside if path.is_dir() else [path]):
            with each.open("rb") as stream:
                name = each.name if each == path else f"{path.resolve().name}/{each.name}"
                hashes.append((name, file_digest(stream, "sha256").hexdigest()))
    return list(dict.fromkeys(hashes))


def command_text(words: Sequence[str]) -> str:
    """For a POSIX shell, with lines broken between words."""
    lines = [""]
    for word in map(shlex.quote, words):
        if lines[-1] and len(lines[-1]) + len(word) > _LINE:
            lines.append("")
        lines[-1] += f"{word} "
    return "\\\n  ".join(lines).rstrip(" ")


def _certificate(subject: Subject) -> Text:
    found, signature = subject.certificate, subject.shown.actor.signature
    verdict, sentence = (
        _VERDICTS.get(found.verdict, "unknown"),
        certificate_sentence(signature, found),
    )
    claim = "The exact tree equals the actor on the whole domain."
    cause = {"partial": "the tree is partial", "unknown": "the proof did not finish"}
    if verdict == "unknown":
        claim = f"Whether the tree equals the actor: {cause[found.verdict]}."
    elif verdict == "violated":
        claim = "The tree differs from the actor, so its rules cannot be trusted."
    subject.found(verdict, claim)
    return Text(sentence, TONES.get(verdict, ""))


def _logged(subject: Subject) -> Iterator[tuple[str, str]]:
    """This identifies the log wherever it is kept, and in whichever format it came."""
    if (record := subject.shown.record) is not None:
        sha = sha256()
        voltages = record.log.voltages.to_numpy(float)[record.rows]
        for values in (voltages, record.observations, record.actions):
            if values is not None:  # NaN and zero have several bit patterns
                sha.update((np.nan_to_num(values, nan=np.inf) + 0.0).astype("<f8").tobytes())
        yield "SHA-256 of the logged values", sha.hexdigest()


def provenance(subjects: Sequence[Subject], version: str, written: str) -> Iterator[Block]:
    wishes = subjects[0].wishes
    for each in subjects:
        shown, found = each.shown, each.certificate
        yield Text(f"Certificate: {each.agent}", "heading")
        yield _certificate(each)
        facts = [
            ("Method", found.method),
            ("Network", shown.actor.shape),
            ("SHA-256 of its function", shown.study.actors[each.agent].digest),
            ("SHA-256 of the exact tree", found.tree_hash),
            *_logged(each),
            ("Domain", "; ".join(map(": ".join, wording.domain_facts(shown.tree)))),
        ]
        yield Facts(facts)
    yield Text("SHA-256 of the files", "heading")
    unfiled = "The original files are not at hand. The hashes above identify what they held."
    yield Facts(wishes.files) if wishes.files else Text(unfiled)
    if wishes.command:
        yield Text("To make this report again", "heading")
        yield Text(command_text(wishes.command), "code")
    note = "A proof that ends as unknown may finish with more time."
    yield Text(f"Voltleaf {version}, {written}. {wishes.command_note} {note}", "small")
