"""Only the gateway can reach the debugging port of the Chrome that xgate ships."""

import json
import os

from tests.deploy.programs import DEPLOY, ROOT, need, run
from tests.deploy.test_compose import clone, services  # noqa: F401
from tests.deploy.test_kubernetes import admitted, kubectl, pod_of  # noqa: F401


def test_compose_offers_the_port_on_a_network_that_only_the_gateway_shares(clone):  # noqa: F811
    assert "chrome" not in services(clone)
    found = services(clone, "COMPOSE_PROFILES=account,tls\n")
    chrome = found["chrome"]
    alias = chrome["environment"]["LISTEN_ON"]
    (network,) = [n for n, use in chrome["networks"].items() if use and alias in use["aliases"]]
    assert {name for name in found if network in found[name].get("networks", {})} == {
        "chrome",
        "xgate",
    }
    assert [(port["host_ip"], port["target"]) for port in chrome["ports"]] == [("127.0.0.1", 6080)]
    bare = {"PATH": os.environ["PATH"]}
    whole = json.loads(run("docker-compose", "config", "--format", "json", cwd=clone, env=bare))
    assert whole["networks"][network]["internal"]


def test_kubernetes_admits_the_component_and_only_the_gateways_pods(kubectl, tmp_path):  # noqa: F811
    (tmp_path / "k8s").symlink_to(ROOT / "k8s")
    overlay = {"resources": ["k8s/base"], "components": ["k8s/components/chrome"]}
    (tmp_path / "kustomization.yaml").write_text(json.dumps(overlay | {"namespace": "xgate"}))
    found = admitted(kubectl, tmp_path)
    gateway = {"matchLabels": pod_of(found)["metadata"]["labels"]}
    labels = found["StatefulSet", "xgate-chrome"]["spec"]["template"]["metadata"]["labels"]
    chrome, port = {"matchLabels": labels}, [{"port": 9222, "protocol": "TCP"}]

    inward = found["NetworkPolicy", "xgate-chrome"]["spec"]
    outward = found["NetworkPolicy", "xgate-to-chrome"]["spec"]
    assert (inward["podSelector"], outward["podSelector"]) == (chrome, gateway)
    assert inward["ingress"] == [{"ports": port, "from": [{"podSelector": gateway}]}]
    assert outward["egress"] == [{"ports": port, "to": [{"podSelector": chrome}]}]
    assert found["Service", "xgate-chrome"]["spec"]["selector"] == labels


def test_the_scripts_pass_shellcheck():
    need("shellcheck")
    run("shellcheck", DEPLOY / "chrome/start-chrome", DEPLOY / "chrome/show-screen")
