"""A real kube-apiserver on loopback. It admits objects, and has no nodes to run them."""

import contextlib
import json
import secrets
import subprocess

from tests.deploy.programs import run, running, until
from tests.support.redis_server import free_port

# Stands in for the Prometheus Operator's definition, and so checks no field.
SERVICE_MONITORS = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "servicemonitors.monitoring.coreos.com"},
    "spec": {
        "group": "monitoring.coreos.com",
        "scope": "Namespaced",
        "names": {"kind": "ServiceMonitor", "plural": "servicemonitors"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {
                    "openAPIV3Schema": {
                        "type": "object",
                        "x-kubernetes-preserve-unknown-fields": True,
                    }
                },
            }
        ],
    },
}


@contextlib.contextmanager
def cluster(folder):
    """Yields the kubectl command, with its options, for a new cluster."""
    etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token = free_port(), secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    (folder / "kubeconfig").touch()
    run("openssl", "genrsa", "-out", folder / "sa.key", 2048)
    kubectl = [
        "kubectl",
        f"--kubeconfig={folder}/kubeconfig",
        f"--cache-dir={folder}/cache",
        f"--server=https://127.0.0.1:{port}",
        f"--token={token}",
        f"--certificate-authority={folder}/certs/apiserver.crt",
    ]
    with (
        running(
            "etcd",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls={peer}",
            log=folder / "etcd.log",
            cwd=folder,
        ),
        running(
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            f"--secure-port={port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--cert-dir=certs",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://localhost",
            "--service-account-key-file=sa.key",
            "--service-account-signing-key-file=sa.key",
            "--service-cluster-ip-range=10.96.0.0/24",
            log=folder / "apiserver.log",
            cwd=folder,
        ),
    ):
        ready = [*kubectl, "get", "--raw=/readyz"]
        until(lambda: subprocess.run(ready, capture_output=True).returncode == 0, "kube-apiserver")
        run(*kubectl, "create", "-f", "-", input=json.dumps(SERVICE_MONITORS))
        run(*kubectl, "wait", "--for=condition=established", "crd", "--all")
        yield kubectl
