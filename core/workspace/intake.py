"""Work out what each uploaded file is, and keep those that were understood."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from core.actor.load import read_actor
from core.errors import InputError, MissingOptions
from core.log.load import is_log, load_log
from core.log.readers.palaestrai_db import is_store
from core.study.folder import FORMAT, MANIFEST, study_of
from core.study.model import Study
from core.study.opening import agent_name
from core.study.store import load_store
from core.workspace.extras import is_extra
from core.workspace.items import LONGEST_NAME, Item
from core.workspace.library import Workspace
from core.workspace.staging import STORE_SIDE_FILE, Companions, Upload

Role = Literal["actor", "log", "store", "folder", "normalizer", "companion"]
Uploads = tuple[Upload, ...]
_COMPANION_ENDINGS = (".data", "_act_scale_bias.npz")
_LARGEST_NORMALIZER = 50_000_000


@dataclass(frozen=True)
class Understood:
    """An upload as a study of its own, or the `error` that stands in the way.

    `missing` are the options that would settle the error, and `used` the names of its companions.
    """

    upload: Upload
    role: Role
    study: Study | None = None
    error: str = ""
    missing: tuple[str, ...] = ()
    used: frozenset[str] = frozenset()


def understand(
    uploads: Uploads, options_of: Callable[[Upload, Role], Mapping[str, Any]]
) -> list[Understood]:
    """In the uploads' order. A `normalizer` among the options is another upload's name."""
    found: dict[str, Understood] = {}
    used: set[str] = set()
    roles = {each: _role(each) for each in uploads}
    has_normalizer = "normalizer" in roles.values()
    # A study's folder claims its files first, so that they are not read on their own.
    for upload in sorted(uploads, key=lambda each: roles[each] != "folder"):
        role = roles[upload]
        if upload.name in used or role in ("normalizer", "companion"):
            continue
        try:
            options = json.dumps(options_of(upload, role))
        except InputError as error:
            found[upload.id] = Understood(upload, role, error=str(error))
            continue
        read = _read_small if role == "actor" else _read_large
        result = read(upload, role, options, _beside(upload, role, uploads, roles))
        if role == "actor" and has_normalizer and "normalizer" not in json.loads(options):
            result = _asking_for_normalizer(result)
        found[upload.id] = result
        used |= result.used
    return [
        found[each.id]
        if each.id in found and each.name not in used
        else _companion(each, roles[each], used)
        for each in uploads
    ]


def forget() -> None:
    """Free the memory that waiting files take."""
    _read_small.cache_clear()
    _read_large.cache_clear()


def is_one_study(files: Sequence[Understood]) -> bool:
    """Actors that come with one log are paired with it."""
    others = [each for each in files if each.role in ("log", "store", "folder")]
    brings_actors = any(each.study and each.study.actors for each in others)
    return len(others) == 1 and not brings_actors and any(each.role == "actor" for each in files)


def keep(space: Workspace, files: Sequence[Understood], title: str = "") -> list[Item]:
    """Add them all, or none while one has an error. `title` names a study of several."""
    for each in files:
        if each.error:
            raise InputError(f"Nothing was kept yet. Settle or remove {each.upload.name} first.")
    studies = [(each.role, each.study) for each in files if each.study]
    if not studies:
        raise InputError("There is no actor or log among these files. Add one.")
    if is_one_study(files):
        actors = [study for role, study in studies if role == "actor"]
        agents = {study.title: actor for study in actors for actor in study.actors.values()}
        if len(agents) < len(actors):
            raise InputError("Two actors have the same name. Give each its own.")
        (logged,) = (study for role, study in studies if role != "actor")
        title = title or f"{' and '.join(agents)} with {logged.title}"[:LONGEST_NAME]
        return [space.add_study(replace(logged, title=title, actors=agents))]
    return [_add(space, each, each.study, files) for each in files if each.study]


def _add(space: Workspace, file: Understood, study: Study, files: Sequence[Understood]) -> Item:
    if file.role == "actor":
        (actor,) = study.actors.values()
        return space.add_actor(actor, study.title)
    if file.role == "log" and study.log is not None:
        return space.add_log(study.log, study.title)
    own = [each.upload for each in files if each.upload.name in file.used]
    return space.add_study(study, {each.name: each.read() for each in own if is_extra(each.name)})


def default_name(upload: Upload) -> str:
    return agent_name(Path(PurePosixPath(upload.name).name))[:LONGEST_NAME]


@lru_cache(512)
def _role(upload: Upload) -> Role:
    if upload.name == MANIFEST:
        return "folder"
    if STORE_SIDE_FILE.search(upload.name) or upload.name.endswith(_COMPANION_ENDINGS):
        return "companion"
    if is_log(upload.path):
        return "store" if is_store(upload.path) else "log"
    return "normalizer" if _is_normalizer(upload) else "actor"


def _is_normalizer(upload: Upload) -> bool:
    from core.actor.readers.normalizer import read_normalizer

    if upload.size > _LARGEST_NORMALIZER:
        return False
    try:
        read_normalizer(upload.read())
    except Exception:  # whatever else it is, the actors' reader will name it
        return False
    return True


def _beside(upload: Upload, role: Role, uploads: Uploads, roles: Mapping[Upload, Role]) -> Uploads:
    """The files that a reading may depend on. A big log is not read again for an added actor."""
    if role == "store":
        return tuple(each for each in uploads if roles[each] in ("companion", "normalizer"))
    return () if role == "log" else tuple(each for each in uploads if each != upload)


def _read(upload: Upload, role: Role, stated: str, beside: Uploads) -> Understood:
    options, companions = json.loads(stated), Companions(beside)
    name, result = default_name(upload), Understood(upload, role)
    try:
        if role == "actor":
            file_name = PurePosixPath(upload.name).name
            actor = read_actor(upload.read(), file_name, companions=companions, **options)
            study = Study(name, {name: actor})
        elif role == "log":
            study = Study(name, {}, load_log(upload.path, **options))
        elif role == "store":
            companions.used |= {n for n in companions if STORE_SIDE_FILE.sub("", n) == upload.name}
            normalizer = options.get("normalizer")
            study = load_store(upload.path, companions.get(normalizer, normalizer and "none"))
            study = replace(study, title=name) if study.title == upload.path.stem else study
        else:
            study = _folder_study(upload, beside, companions)
        result = replace(result, study=study)
    except InputError as error:
        text = str(error).replace(upload.path.name, upload.name).removeprefix(f"{upload.name}: ")
        missing = error.options if isinstance(error, MissingOptions) else ()
        result = replace(result, error=text, missing=missing)
    return replace(result, used=frozenset(companions.used))


_read_small, _read_large = lru_cache(32)(_read), lru_cache(4)(_read)


def _folder_study(upload: Upload, beside: Uploads, companions: Companions) -> Study:
    """As `load_study`, from the files of a dropped folder."""
    paths = {each.name: each.path for each in beside}
    try:
        manifest = json.loads(upload.read())
        if manifest["format"] > FORMAT:
            raise InputError("This study is of a newer format. Update Voltleaf to open it.")
        actors = {agent: f"{agent}.onnx" for agent in manifest["agents"]}
        needed = [*actors.values(), *["log.csv"] * manifest["log"]]
        needed += ["grid.json"] * manifest["grid"]
        companions.used |= {name for name in paths if name in needed or is_extra(name)}
        if absent := [name for name in needed if name not in paths]:
            raise InputError(f"This study also needs {', '.join(absent)}. Add the whole folder.")
        return study_of(
            manifest,
            actors={agent: read_actor(companions[name], name) for agent, name in actors.items()},
            log=load_log(paths["log.csv"]) if manifest["log"] else None,
            grid_json=companions["grid.json"].decode() if manifest["grid"] else None,
        )
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"This is not a study as Voltleaf writes it ({error!r}). Remove it, and keep the rest."
        ) from error


def _asking_for_normalizer(result: Understood) -> Understood:
    if "normalizer" in result.missing or (result.error and not result.missing):
        return result
    error = f"{result.error} A normaliser came with it. Say whether this actor uses it.".strip()
    return replace(result, study=None, error=error, missing=(*result.missing, "normalizer"))


def _companion(upload: Upload, role: Role, used: set[str]) -> Understood:
    if role == "normalizer":
        return Understood(upload, role)
    orphan = "The file that this belongs to is not here. Add that, or remove this one."
    return Understood(upload, "companion", error="" if upload.name in used else orphan)
