"""A whole study from a palaestrAI results store: actors, their signals' names, log and grid."""

import json
import re
import sqlite3
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from core.actor.load import load_normalizer, read_actor
from core.actor.network import Actor
from core.actor.signature import Input, Meaning, Output
from core.errors import InputError, MissingOptions
from core.limits import check_file_size
from core.log.load import refusals_naming
from core.log.names import MOSAIK_UID, bus_name, formula_names
from core.log.readers.palaestrai import Record, agents, is_bus_voltage, phases, read_log
from core.log.readers.palaestrai_db import (
    Reading,
    box_ranges,
    decoded,
    open_store,
    readings,
    records,
)
from core.study.model import Study

_UNITS = {"mvar": "Mvar", "mw": "MW", "pu": "p.u.", "percent": "%", "degree": "°", "ka": "kA"}
# pandapower counts generators' power as injected, and that of loads and storage as absorbed.
_SIGNS: dict[str, Any] = {"sgen": "injects", "load": "absorbs", "storage": "absorbs"}


def load_store(path: str | Path, normalizer: Any = None) -> Study:
    """The actors are those of the last test phase, on which the log opens too.

    `normalizer` is as for `load_actor`, or maps agents to that. An agent whose actor has no
    exact tree is left out, and the log's notes say why.
    """
    path = Path(path)
    check_file_size(path)
    with refusals_naming(path), open_store(path) as store:
        log, every = read_log(store), phases(store)
        acted = [phase for phase in every if _has_actions(store, phase)]
        phase = ([each for each in acted if str(each["mode"]).lower() == "test"] or acted)[-1]
        actors, notes = {}, [f"The actors are those at the end of the phase {phase['label']}."]
        _check_one_agent_per_file(normalizer, agents(store, phase))
        for agent, record in agents(store, phase).items():
            stated = normalizer.get(agent) if isinstance(normalizer, Mapping) else normalizer
            try:
                dump = _last_dump(store, every, phase, agent)
                actors[agent] = _actor(store, record, dump, stated, notes)
            except MissingOptions as error:
                raise MissingOptions(f"Agent {agent}: {error}", error.options) from None
            except InputError as error:
                notes.append(f"The agent {agent} has no actor to explain. {error}")
        grid = _grid_json(store, phase)
    log = replace(log, notes=(*log.notes, *notes))
    return Study(phase["run"] or path.stem, actors, log, grid_json=grid)


def _has_actions(store: sqlite3.Connection, phase: Record) -> bool:
    return any(_first_decision(store, record) for record in agents(store, phase).values())


def _first_decision(store: sqlite3.Connection, agent: Record) -> tuple[list[Reading], ...]:
    query = "SELECT * FROM muscle_actions WHERE agent_id = ? ORDER BY id"
    for row in records(store, query, agent["id"]):
        decision = (readings(row["sensor_readings"]), readings(row["actuator_setpoints"]))
        if all(decision):
            return decision
    return ()


def _last_dump(store: sqlite3.Connection, every: list[Record], phase: Record, agent: str) -> Record:
    """The newest dump of the policy; where a phase left none, the one that the agent loaded."""
    if not any(row["name"] == "tag" for row in store.execute("PRAGMA table_info(brain_states)")):
        raise InputError(
            "This older store does not say which dump is the actor. Open the actor's file from "
            "the folder _outputs/brains together with the store."
        )
    record = agents(store, phase).get(agent)
    if record is not None:
        query = (
            "SELECT * FROM brain_states WHERE agent_id = ? AND tag GLOB '*_actor' "
            "ORDER BY id DESC LIMIT 1"
        )
        if dump := next(records(store, query, record["id"]), None):
            return dump
        load = (decoded(record["configuration"]) or {}).get("load")
        if load is not None and str(phase["mode"]).lower() == "test":
            wanted = (
                load.get("experiment_run", phase["run"]),
                load.get("phase", phase["number"] - 1),
            )
            earlier = [p for p in every[: every.index(phase)] if (p["run"], p["number"]) == wanted]
            if earlier:
                return _last_dump(store, every, earlier[-1], load.get("agent", agent))
    raise InputError("The store holds no dump of its policy network.")


def _actor(
    store: sqlite3.Connection, agent: Record, dump: Record, normalizer: Any, notes: list[str]
) -> Actor:
    decision = _first_decision(store, agent)
    if not decision:
        raise InputError("It never acted, so the store does not name its sensors.")
    sensors, actuators = decision
    configuration = decoded(agent["configuration"]) or {}
    options = {"normalizer": _normalizer(store, configuration, dump, normalizer)}
    try:
        actor = read_actor(dump["state"], dump["tag"], **options)
    except MissingOptions as missing:
        ranges = box_ranges(actuators)
        if missing.options != ("action_range",) or ranges is None:
            raise InputError(f"{missing} Open its file from _outputs/brains instead.") from None
        actor = read_actor(dump["state"], dump["tag"], action_range=ranges, **options)
    if (len(sensors), len(actuators)) != (actor.input_count, actor.output_count):
        raise InputError(
            f"It has {len(sensors)} sensors and {len(actuators)} actuators, but its network is "
            f"{actor.shape}, so something that the store does not hold lies between them."
        )
    muscle = str((configuration.get("muscle") or {}).get("name"))
    is_known = re.match(r"harl[.:]", muscle) is not None
    if not is_known:
        notes.append(
            f"The muscle {muscle} of {agent.get('name')} is not one of hARL's, and may change "
            "what the network sees or sets. See whether the replay check agrees."
        )
    names = formula_names(each.uid for each in (*sensors, *actuators))
    inputs = tuple(_input(each.uid, names[each.uid]) for each in sensors)
    taken = {each.name for each in inputs}
    outputs = tuple(
        Output(names[each.uid] + "_set" * (names[each.uid] in taken), _label(each.uid), out.range)
        for each, out in zip(actuators, actor.signature.outputs, strict=True)
    )
    meanings = {_meaning(each.uid) for each in actuators}
    is_plain = is_known and len(meanings) == 1 and not actor.signature.categories
    meaning = meanings.pop() if is_plain else Meaning()
    signature = replace(actor.signature, inputs=inputs, outputs=outputs, meaning=meaning)
    return replace(actor, signature=signature)


def _processors(configuration: Record) -> set[str]:
    """Pre- and postprocessors live outside the actor, and only the configuration shows them."""
    text = json.dumps([configuration.get("brain"), configuration.get("muscle")])
    return set(re.findall(r"\w+(?:Pre|Post)[pP]rocessor|\w*VecNorm\w*|\w*ActionNorm\w*", text))


def _check_one_agent_per_file(normalizer: Any, every: Mapping[str, Record]) -> None:
    users = [a for a, row in every.items() if _processors(decoded(row["configuration"]) or {})]
    if len(users) > 1 and not (normalizer in (None, "none") or isinstance(normalizer, Mapping)):
        raise InputError(
            f"The agents {', '.join(users)} each have a normalizer of their own, so one file "
            "cannot serve. Leave the option out, or open one actor's file without the store."
        )


def _normalizer(store: sqlite3.Connection, configuration: Record, dump: Record, stated: Any) -> Any:
    steps = _processors(configuration)
    if others := sorted(step for step in steps if "VecNorm" not in step):
        raise InputError(
            f"Its {others[0]} changes the policy in a way that the store does not hold."
        )
    if not steps or stated == "none":
        return None
    settings = _vec_norm_settings(configuration)
    if stated is not None:
        try:
            return load_normalizer(stated, **settings)
        except InputError as error:
            raise MissingOptions(str(error), ("normalizer",)) from None
    # Just before the actor, hARL dumps the observations' statistics and then the objective's.
    query = (
        "SELECT * FROM brain_states WHERE agent_id = ? AND id < ? "
        "AND tag = 'vecnormbrainpreprocessor' ORDER BY id DESC LIMIT 1 OFFSET 1"
    )
    statistics = next(records(store, query, dump["agent_id"], dump["id"]), None)
    if statistics and "VecNormMusclePreprocessor" in steps:
        with suppress(InputError):  # once reloaded by hARL, these are the objective's too
            return load_normalizer(bytes(statistics["state"]), **settings)
    raise MissingOptions(
        f"Its inputs pass through {min(steps)}, and the store does not hold the statistics of "
        "the observations for this dump. Give them with the option normalizer, or "
        '"none" if the inputs were not normalised.',
        ("normalizer",),
    )


def _vec_norm_settings(configuration: Record) -> dict[str, float]:
    brain = (configuration.get("brain") or {}).get("params") or {}
    return {
        name: value
        for step in brain.get("preprocessor_configs") or ()
        for name, value in (step.get("params") or {}).items()
        if name in ("epsilon", "clip_obs")
    }


def _unit(uid: str) -> str:
    return _UNITS.get(uid.rpartition("_")[2], "")


def _label(uid: str) -> str:
    if is_bus_voltage(uid) and (bus := bus_name(uid)):
        return f"Bus {bus[1:]}"
    device = re.search(r"\.0-sgen-\d+-(\d+)\.([pq])_m\w+$", uid)
    return f"{device[2].upper()} at bus {device[1]}" if device else uid


def _input(uid: str, name: str) -> Input:
    """A voltage sensor's space is [0, inf), so no input gets a range."""
    if is_bus_voltage(uid):
        return Input(name, _label(uid), "voltage", "p.u.")
    is_other = MOSAIK_UID.fullmatch(uid) and "vm_" not in uid
    return Input(name, _label(uid), "other" if is_other else "unknown", _unit(uid))


def _meaning(uid: str) -> Meaning:
    device = re.search(r"Powergrid-\d+\.\d+-([a-z]+)-[\d-]+\.(q_mvar|p_mw)$", uid)
    if device and device[1] in _SIGNS:
        return Meaning(_unit(uid), _SIGNS[device[1]], "setpoint")
    return Meaning(_unit(uid) or None)


def _grid_json(store: sqlite3.Connection, phase: Record) -> str | None:
    query = "SELECT * FROM environments WHERE experiment_run_phase_id = ? ORDER BY id"
    for environment in records(store, query, phase["id"]):
        model = decoded(environment.get("static_model"))
        if isinstance(model, dict) and isinstance(model.get("grid_json"), str):
            return model["grid_json"]
    return None
