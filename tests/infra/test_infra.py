"""That the deployment files name only what exists. infra/check.sh checks their syntax."""

import re
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from api.google import PUSH_PATH
from api.tool import TOOLS
from mailpane.settings import Settings

ROOT = Path(__file__).parents[2]
INFRA = ROOT / "infra"
FILES = """Dockerfile Caddyfile compose.yaml env.example README.md kubernetes/mailpane.yaml
terraform/main.tf prometheus/alerts.yml prometheus/alerts.test.yml grafana/dashboard.json""".split()
MANUAL = (ROOT / "docs" / "operations" / "monitoring.md").read_text()


def read(*names):
    return "\n".join((INFRA / name).read_text() for name in names).replace('\\"', '"')


@pytest.fixture
def scraped(pane, box):
    pane.call("show_inbox")
    text = pane.http.get("/metrics", headers={"X-API-KEY": pane.key("root", "admin")}).text
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def test_every_metric_and_label_that_is_named_exists_and_every_metric_is_explained(scraped):
    text, names = read(*FILES), {sample.name for sample in scraped}
    named = set(re.findall(r"\bmailpane_\w+", text + MANUAL))
    assert len(named) > 20 and named - names == {"mailpane_tool_seconds"}
    assert {re.sub("_(bucket|count|sum)$", "", name) for name in names} <= set(
        re.findall(r"mailpane_\w+", MANUAL)
    )
    values = {pair for sample in scraped for pair in sample.labels.items()}
    values |= {("component", "redis"), *(("tool", name) for name in TOOLS)}
    asked = re.findall(r'\b(state|component|kind|outcome|tool|le)=~?"([^"]+)"', text)
    assert asked and {(label, v) for label, some in asked for v in some.split("|")} <= values
    grouped = {label for by in re.findall(r"by \((.+?)\)", text) for label in by.split(", ")}
    assert grouped <= {label for label, _ in values}


def test_every_setting_that_is_named_exists():
    named = {name.lower() for name in re.findall(r"\bMAILPANE_([A-Z_]+)", read(*FILES) + MANUAL)}
    assert len(named) > 10 and named <= Settings.model_fields.keys()


def test_every_alert_is_tested_and_explained():
    alerts = set(re.findall(r"alert: (\w+)", read("prometheus/alerts.yml")))
    assert alerts == set(re.findall(r"alertname: (\w+)", read("prometheus/alerts.test.yml")))
    assert alerts == set(re.findall(r"`(Mailpane[A-Z]\w+)`", MANUAL))


def test_pubsub_pushes_to_our_route():
    assert f'{PUSH_PATH}"' in read("terraform/main.tf")


def test_each_node_of_compose_has_its_own_name_address_and_volume():
    services = yaml.safe_load(read("compose.yaml"))["services"]
    nodes = {name: service for name, service in services.items() if "build" in service}
    assert len(nodes) > 1
    for name, node in nodes.items():
        assert node["environment"]["MAILPANE_NODE_ID"] == name
        assert node["environment"]["MAILPANE_NODE_URL"] == f"http://{name}:8000"
        assert f"{name}:/data" in node["volumes"] and f"{name}:8000" in read("Caddyfile")


def test_the_image_is_given_every_package():
    allowed = re.findall(r"^!(\w+)$", (ROOT / ".dockerignore").read_text(), re.M)
    packages = re.search(r"^packages = (.+)", (ROOT / "pyproject.toml").read_text(), re.M)[1]
    assert set(yaml.safe_load(packages)) <= set(allowed)
