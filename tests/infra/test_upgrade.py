"""Today's template against the one that release 651b79d makes of its sample settings."""

import json
from pathlib import Path

import pytest

RELEASED = json.loads(Path(__file__).with_name("released.template.json").read_text())
# CloudFormation changes these in place. A layer is replaced, as by any change to the code, and holds no data.
MAY_CHANGE = {
    "AWS::CloudWatch::Alarm": {"AlarmDescription"},
    "AWS::CloudWatch::Dashboard": {"DashboardBody"},
    "AWS::IAM::Policy": {"PolicyDocument"},
    "AWS::Lambda::Function": {"Code", "Description", "Environment"},
    "AWS::Lambda::LayerVersion": {"Content"},
    "Custom::Trigger": {"HandlerArn"},
}


@pytest.fixture(scope="module")
def released():
    """Less the migrate function's version, whose id holds a hash of the code so that each release migrates."""
    return {name: each for name, each in RELEASED["Resources"].items() if each["Type"] != "AWS::Lambda::Version"}


def test_an_upgrade_keeps_every_resource_under_its_logical_id(released, sample):
    def essence(resource):
        return [resource.get(key) for key in ("Type", "DeletionPolicy", "UpdateReplacePolicy")]

    assert sample.path.name == "CaptchaPipeline.template.json"
    assert {name: essence(sample.resources.get(name, {})) for name in released} == {
        name: essence(resource) for name, resource in released.items()
    }


def test_an_upgrade_changes_no_property_of_a_queue_database_secret_or_network(released, sample):
    def fixed(resource):
        free = MAY_CHANGE.get(resource["Type"], ())
        return {key: value for key, value in resource.get("Properties", {}).items() if key not in free}

    assert {name: fixed(sample.resources[name]) for name in released} == {
        name: fixed(resource) for name, resource in released.items()
    }


def test_an_upgrade_keeps_every_output(sample):
    assert sample.outputs.items() >= {key: output["Value"] for key, output in RELEASED["Outputs"].items()}.items()


def test_an_upgrade_migrates(sample):
    [trigger] = sample.ids("Trigger")
    assert sample.follow(trigger)["HandlerArn"] != RELEASED["Resources"][trigger]["Properties"]["HandlerArn"]
