"""The list of everything in the Library, and the screens that act on the list."""

from dash import html
from dash.development.base_component import Component

from core.errors import InputError
from core.limits import ACTOR_BYTES, GB, LOG_BYTES, PARAMETERS
from core.log.load import TABLE_BYTES
from core.report.wording.numbers import counted, listed
from core.workspace import Item, Workspace
from dashboard.catalog import OPENED, Catalog, bundled_titles
from dashboard.pages.library.forms import Form, action, card, fields, place, submit, top
from dashboard.pages.library.screen import Screen

_KINDS = {"study": "studies", "actor": "actors", "log": "logs", "grid": "grids"}
_RULES = "Sets of rules"
_PAIRED_AGENTS = 3
_FORMATS = {
    "Actors": "ONNX, Stable-Baselines3, palaestrAI and hARL dumps, CleanRL, Spinning Up, "
    "state_dicts, safetensors, TorchScript and torch.export.",
    "Logs": "CSV, xlsx and Parquet with voltages, MIDAS, and pandapower's OutputWriter.",
    "Whole studies": "A palaestrAI store, a folder from voltleaf train, or actors with a log.",
    "Companions": "Add an .onnx.data file, a VecNormalize pickle or a store's -wal file along "
    "with the file that it belongs to.",
    "Limits": f"{ACTOR_BYTES // GB} GB and {PARAMETERS // 10**6} million parameters for an actor, "
    f"{TABLE_BYTES // GB} GB for a table, {LOG_BYTES // GB} GB for a store.",
}


def shelf(catalog: Catalog, current: str, batch: str) -> list[Component]:
    try:
        items = catalog.workspace.items()
    except InputError:
        items = []  # the main area says why
    groups = {"Named on the command line": {OPENED: catalog.opened.title} if catalog.opened else {}}
    for kind, plural in _KINDS.items():
        groups[plural.title()] = {each.id: each.name for each in items if each.kind == kind}
    groups[_RULES] = {each.id: each.name for each in items if each.kind == "rules"}
    groups["Bundled, read-only"] = bundled_titles()
    found = [place("Files that wait to be kept", "waiting", batch=batch)] if batch else []
    if groups["Actors"]:
        found.append(place("Pair into a study…", "button", pair="new"))
    for heading, names in groups.items():
        found += [html.H2(heading)] if names else []
        key = "rules" if heading == _RULES else "item"
        found += [
            place(name, "current" * (id == current), **{key: id}) for id, name in names.items()
        ]
    return found


def home_screen(space: Workspace) -> Screen:
    counts = [
        counted(count, kind, plural)
        for kind, plural in _KINDS.items()
        if (count := len(space.items(kind)))  # type: ignore[arg-type]
    ]
    if sets := len(space.items("rules")):
        counts.append(counted(sets, "set of rules", "sets of rules"))
    lead = f"Your Library holds {listed(counts)}." if counts else "Your Library is empty."
    rows = [html.Div([html.Dt(what), html.Dd(text)]) for what, text in _FORMATS.items()]
    return Screen(
        lead,
        [
            top([html.Strong(lead), " Drop files on any page to add them."]),
            card("What you can open", html.Dl(rows, className="formats")),
            html.P(
                f"Files are copied to {space.folder}, and never run as code.", className="small"
            ),
        ],
    )


def pair_screen(space: Workspace, form: Form) -> Screen:
    def choices(kind: str) -> dict[str, str]:
        return {"": "None"} | {each.id: each.name for each in space.items() if each.kind == kind}

    agents = [
        fields(
            form.choice(f"actor{n}", f"Actor {n}", choices("actor")),
            form.text(f"agent{n}", f"Agent {n}, named as in the log", hint="the actor's name"),
        )
        for n in range(1, _PAIRED_AGENTS + 1)
    ]
    parts = fields(
        form.text("title", "Name of the study", hint="that of its actors"),
        form.choice("log", "Log", choices("log")),
        form.choice("grid", "Grid", choices("grid")),
    )
    lead = [html.Strong("Pair actors with a log."), " The next step shows how the columns match."]
    return Screen("pair", [top(lead, submit("Pair", "pair")), card("New study", parts, *agents)])


def pair(space: Workspace, form: Form) -> Item:
    chosen = [
        # An actor that came with a study is named "defender of Duel".
        (form.get(f"agent{n}") or space.item(id).name.partition(" of ")[0], id)
        for n in range(1, _PAIRED_AGENTS + 1)
        if (id := form.get(f"actor{n}"))
    ]
    agents = dict(chosen)
    if len(agents) < len(chosen):
        raise InputError("Two agents have the same name. Give each its own.")
    title = form.get("title") or " and ".join(agents)
    return space.pair(title, agents, form.get("log") or None, form.get("grid") or None)


def delete_screen(space: Workspace, id: str) -> Screen:
    item, along = space.item(id), space.dependents(id)
    ids = " ".join(each.id for each in along)
    lead = [html.Strong(f"Delete the {item.kind} “{item.name}”?"), " This cannot be undone."]
    content = [
        top(lead, place("Keep it", "button", item=id), action("Delete", "delete", ids, True))
    ]
    if along:
        rows = [html.Li(f"{each.name} ({each.kind})") for each in along]
        content.append(card("This is deleted with it", html.Ul(rows)))
    else:
        content.append(html.P("Nothing else is deleted with it."))
    stays = "Its actors, log and grid stay in the Library. " * (item.kind == "study")
    content.append(html.P(f"{stays}Your original files are not touched.", className="small"))
    return Screen(("delete", id, ids), content)
