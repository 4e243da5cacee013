"""The manifests, as a real kube-apiserver admits them under the restricted Pod Security level."""

import json
import shutil
import subprocess

import pytest

from tests.deploy.cluster import cluster
from tests.deploy.programs import ROOT, need, run
from xgate.config.settings import Settings

K8S = ROOT / "k8s"
# Without this flag, a Deployment that breaks Pod Security only earns a warning.
ADMIT = ["apply", "--dry-run=server", "--warnings-as-errors", "--output=json", "-f", "-"]

pytestmark = pytest.mark.xdist_group("kubernetes")


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    need("kustomize", "kubectl", "kube-apiserver", "etcd", "openssl")
    with cluster(tmp_path_factory.mktemp("cluster")) as command:
        run(*command, "apply", "-f", K8S / "base/namespace.yaml")
        yield command


def admitted(kubectl, folder):
    items = json.loads(run(*kubectl, *ADMIT, input=run("kustomize", "build", folder)))["items"]
    return {(item["kind"], item["metadata"]["name"]): item for item in items}


@pytest.fixture(scope="module")
def base(kubectl):
    return admitted(kubectl, K8S)


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    """A copy of k8s/ in which the operator has turned every option on and named an image."""
    folder = shutil.copytree(K8S, tmp_path_factory.mktemp("edited") / "k8s")
    file = folder / "kustomization.yaml"
    file.write_text(file.read_text().replace("# - ", "- ").replace("example.org", "acme.test"))
    return folder


@pytest.fixture(scope="module")
def full(kubectl, everything):
    return admitted(kubectl, everything)


def pod_of(objects):
    return objects["Deployment", "xgate"]["spec"]["template"]


def test_the_base_is_admitted_and_every_part_selects_the_pods(base):
    labels = pod_of(base)["metadata"]["labels"]
    assert base["Service", "xgate"]["spec"]["selector"] == labels
    assert base["PodDisruptionBudget", "xgate"]["spec"]["selector"]["matchLabels"] == labels
    assert base["NetworkPolicy", "xgate"]["spec"]["podSelector"]["matchLabels"] == labels
    assert base["HorizontalPodAutoscaler", "xgate"]["spec"]["minReplicas"] == 2


def test_the_same_check_refuses_a_pod_that_may_gain_privileges(kubectl):
    loosened = run("kustomize", "build", K8S).replace("Escalation: false", "Escalation: true")
    done = subprocess.run([*kubectl, *ADMIT], input=loosened, capture_output=True, text=True)
    assert done.returncode != 0
    assert "PodSecurity" in done.stderr


def test_the_grace_period_covers_a_grok_run(base):
    pod = pod_of(base)["spec"]
    pause = int(pod["containers"][0]["lifecycle"]["preStop"]["exec"]["command"][1])
    settings = Settings()
    longest = pause + settings.grok_timeout + settings.call_deadline
    assert pod["terminationGracePeriodSeconds"] >= longest


def test_no_service_can_pass_for_a_setting(base):
    # A Service named xgate-metrics would set XGATE_METRICS_PORT=tcp://...
    assert pod_of(base)["spec"]["enableServiceLinks"] is False


def test_one_file_sets_the_image_the_settings_and_the_components(full):
    assert pod_of(full)["spec"]["containers"][0]["image"].startswith("registry.acme.test/xgate:")
    assert full["Ingress", "xgate"]["spec"]["rules"][0]["host"] == "xgate.acme.test"
    scraped = full["ServiceMonitor", "xgate"]["spec"]["selector"]["matchLabels"]
    assert scraped == full["Service", "xgate-metrics"]["metadata"]["labels"]
    # A variable expands only those that come before it.
    names = [variable["name"] for variable in pod_of(full)["spec"]["containers"][0]["env"]]
    assert names == ["REDIS_PASSWORD", "XGATE_REDIS_URL", "XGATE_CACHE_REDIS_URL"]


def test_secrets_live_only_in_secrets(tmp_path, everything):
    need("kustomize")
    (tmp_path / "full").symlink_to(everything)
    secrets = [
        {"name": "xgate-env", "literals": ["ACME_XAI_KEY=CANARY-123"]},
        {"name": "xgate-redis", "literals": ["password=CANARY-123"]},
    ]
    overlay = {"namespace": "xgate", "resources": ["full"], "secretGenerator": secrets}
    (tmp_path / "kustomization.yaml").write_text(json.dumps(overlay))
    documents = run("kustomize", "build", tmp_path).split("\n---\n")
    holders = [text for text in documents if "CANARY" in text or "Q0FOQVJZLTEyMw" in text]
    assert len(holders) == 2
    assert all("\nkind: Secret\n" in text for text in holders)
