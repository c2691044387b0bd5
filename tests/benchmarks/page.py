"""What one slider move costs the server, and how soon the page is up."""

import json
import sys
from statistics import median
from time import perf_counter
from urllib.request import Request, urlopen

from core.study.model import Study
from core.tree.warmup import warm_up
from dashboard.server import create_server
from tests.dashboard.processes import running
from tests.nets import random_actor
from tests.report.samples import field_study, large_study, on_grid

MOVES = 30
MOST_MEGABYTES = 1.5


class Client:
    """Asks as assets/gate.js does, through the whole server but for the socket."""

    def __init__(self, server, query):
        self.browser, self.query, self.stamps = server.test_client(), query, {}

    def send(self, *edits):
        """The seconds that the answer took, and its size before compression."""
        question = {"query": self.query, "edits": edits, "stamps": self.stamps}
        start = perf_counter()
        response = self.browser.post("/explain/answer", json=question)
        seconds = perf_counter() - start
        answer = response.get_json()
        if answer["failure"]:
            raise RuntimeError(answer["failure"])
        self.query = answer["query"]
        self.stamps |= {name: part["stamp"] for name, part in answer["parts"].items()}
        return seconds, len(response.data)


def drag(name, study, query, low, high, target_ms):
    client = Client(create_server(study), query)
    client.send()
    moves = [
        client.send({"do": "bounds", "index": 0, "value": [low + 0.0005 * move, high]})
        for move in range(1, MOVES + 1)
    ]
    times, sizes = zip(*moves, strict=True)
    print(
        f"{name:32} median {1000 * median(times):6.1f} ms, worst {1000 * max(times):6.1f} "
        f"(target {target_ms}); {max(sizes) / 1e6:.2f} MB (target {MOST_MEGABYTES})"
    )


def first_answer(name, study):
    Client(create_server(), "").send()
    seconds, size = Client(create_server(study), "").send()
    print(f"{name:32} first answer {seconds:.2f} s (target 1); {size / 1e6:.2f} MB")


def start_to_first_answer():
    command = [sys.executable, "-m", "dashboard", "--port", "0", "--no-browser", "--json"]
    question = json.dumps({"query": "", "edits": [], "stamps": {}}).encode()
    start = perf_counter()
    with running(command) as process:
        url = json.loads(process.stdout.readline())["url"]
        urlopen(url).read()
        asked = Request(f"{url}explain/answer", question, {"Content-Type": "application/json"})
        assert not json.load(urlopen(asked))["failure"]
        return perf_counter() - start


def main():
    warm_up()
    for key in ("duel", "paper"):
        for agent in ("defender", "attacker"):
            drag(f"{key}, {agent}", None, f"study={key}&agent={agent}", 0.92, 1.05, 25)
    for output in ("plain", "tanh"):
        actor = on_grid(random_actor((2, 256, 256, 1), output=output))
        drag(f"2-256-256-1, {output}", Study("Wide", {"wide": actor}), "point=1,1", 0.8, 1.2, 150)
    drag("525,600 rows of 50 buses", field_study(525_600, 50), "step=9", 0.8, 1.2, 300)
    for widths in ((5, *[50] * 6, 5), (14, 256, 256, 1), (100, 256, 256, 4)):
        first_answer("-".join(map(str, widths)), large_study(widths, 2688))
    times = [start_to_first_answer() for _ in range(3)]
    print(f"{'From start to the first answer':32} median {median(times):.2f} s (target 3)")


if __name__ == "__main__":
    main()
