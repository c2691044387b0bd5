"""A study: actors with the log and the grid that they ran on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from core.actor.network import Actor
from core.log.model import Log


@dataclass(frozen=True, eq=False)
class Study:
    """`actors` is keyed by agent name, as the log's traces are.

    `matches` names, per agent, the log column of each input where the user has set it, and
    `action_matches` that of each output; an empty one says that the log holds no actions.
    `bus_labels` maps voltage columns to names such as Hospital. `story` says who acts where, and
    `openings` holds, per agent, the fields of the view that it opens on; the first one opens first.
    """

    title: str
    actors: Mapping[str, Actor]
    log: Log | None = None
    matches: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    bus_labels: Mapping[str, str] = field(default_factory=dict)
    grid_json: str | None = None
    story: str = ""
    openings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    action_matches: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
