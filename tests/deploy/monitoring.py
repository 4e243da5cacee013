"""The shipped Prometheus configuration in a real Prometheus, and the dashboard's queries."""

import contextlib
import json
import os
import shutil
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from tests.deploy.programs import DEPLOY, running, shipped, until
from tests.support.redis_server import free_port

VARIABLES = {"$__rate_interval": "1m", "$__range": "1h", "$tenant": ".*"}


def dashboard_queries():
    """Each panel's title and query, with the variables that Grafana would fill in."""
    dashboard = json.loads((DEPLOY / "grafana/dashboards/xgate.json").read_text())
    for panel in dashboard["panels"]:
        for target in panel.get("targets", []):
            query = target["expr"]
            for name, value in VARIABLES.items():
                query = query.replace(name, value)
            yield panel["title"], query


@contextlib.contextmanager
def prometheus(folder, targets, replicas_wanted):
    """Yields a function that asks the API of a Prometheus that is scraping `targets`."""
    address = f"127.0.0.1:{free_port()}"
    # Prometheus takes its DNS server from the system alone, so here it is given a list.
    changes = {
        "dns_sd_configs": "static_configs",
        "{names: [xgate], type: A, port: 9464, refresh_interval: 10s}": f"targets: {targets}",
        "interval: 15s": "interval: 500ms",
        "/run/prometheus": folder,
    }
    folder.mkdir(exist_ok=True)
    (folder / "prometheus.yml").write_text(shipped("prometheus/prometheus.yml", changes))
    (folder / "start.sh").write_text(shipped("prometheus/start.sh", {"/run/prometheus": folder}))
    shutil.copy(DEPLOY / "prometheus/alerts.yml", folder)

    def ask(path, **parameters):
        url = f"http://{address}/api/v1/{path}?{urlencode(parameters)}"
        with build_opener(ProxyHandler({})).open(url) as reply:
            return json.load(reply)["data"]

    with running(
        "sh",
        "start.sh",
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        f"--web.listen-address={address}",
        log=folder / "log",
        cwd=folder,
        env=os.environ | {"XGATE_REPLICAS": str(replicas_wanted)},
    ):
        until(lambda: len(ask("query", query="up == 1")["result"]) == len(targets), "a scrape")
        yield ask
