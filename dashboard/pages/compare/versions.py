"""The actors that a study offers for comparison: its agents, and their checkpoints."""

import re
from dataclasses import dataclass
from functools import lru_cache

from core.actor.load import read_actor
from core.actor.network import Actor
from core.errors import InputError
from core.study.model import Study
from dashboard.catalog import Catalog


@dataclass(frozen=True, eq=False)
class Version:
    agent: str
    update: int | None
    actor: Actor

    @property
    def key(self) -> str:
        return self.agent if self.update is None else f"{self.agent}@{self.update}"

    @property
    def label(self) -> str:
        when = "as it is now" if self.update is None else f"after {self.update:,} updates"
        return f"{self.agent[:1].upper()}{self.agent[1:]}, {when}"


def versions(catalog: Catalog, key: str) -> dict[str, Version]:
    """By their key, the latest of each agent first."""
    return _versions(catalog, key, catalog.study(key))


@lru_cache(maxsize=8)
def _versions(catalog: Catalog, key: str, study: Study) -> dict[str, Version]:
    earlier = [
        Version(match[1], int(match[2]), read_actor(data, name))
        for name, data in catalog.extras(key).items()
        if (match := re.fullmatch(r"checkpoints/(.+)-([0-9]{1,12})\.onnx", name))
    ]
    earlier.sort(key=lambda each: -(each.update or 0))
    every = []
    for agent, actor in study.actors.items():
        every += [Version(agent, None, actor), *(each for each in earlier if each.agent == agent)]
    return {each.key: each for each in every}


def version(catalog: Catalog, key: str, name: str) -> Version:
    offered = versions(catalog, key)
    if name not in offered:
        raise InputError(f"That study has no actor {name[:40]!r}. Choose one from the list.")
    return offered[name]


def likely_earlier(catalog: Catalog, key: str, later: Version) -> Version | None:
    """The same agent's nearest earlier checkpoint, or else any other actor of the same size."""
    shape = later.actor.input_count, later.actor.output_count
    others = [
        each
        for each in versions(catalog, key).values()
        if each.actor.digest != later.actor.digest
        and (each.actor.input_count, each.actor.output_count) == shape
    ]

    def rank(each: Version) -> tuple[bool, bool]:
        is_later = later.update is not None and (each.update is None or each.update > later.update)
        return each.agent != later.agent, is_later

    return min(others, key=rank, default=None)
