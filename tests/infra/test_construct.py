"""The construct inside someone's own app: twice in one stack, from one settings file, with no feature flags."""

import json
import re

import pytest

from tests.infra.template import target


@pytest.fixture(scope="module")
def pair(templates):
    return templates["pair"]


def test_each_pipeline_has_outputs_of_its_own_under_its_id(pair):
    forms, filings = (
        {key.removeprefix(prefix): value for key, value in pair.outputs.items() if key.startswith(prefix)}
        for prefix in ("Forms", "Partnerfilings")
    )
    assert forms.keys() == filings.keys() >= {"QueueUrl", "AdminFunction", "ApiKeySecret", "DatabaseSecret", "EventBus"}
    assert [key for key in forms if forms[key] == filings[key]] == []


def test_two_pipelines_share_no_name_and_no_metric(pair):
    names = pair.names()
    assert len(names) == len(set(names)) > 40
    variables = [each.get("Environment", {}).get("Variables", {}) for each in pair.all("Function")]
    services = sorted({each["POWERTOOLS_SERVICE_NAME"] for each in variables if each})
    assert [re.sub(r"-\w{8}$", "", name) for name in services] == ["Shop-Forms", "Shop-Partnerfilings"]
    assert {alarm["Dimensions"][0]["Value"] for alarm in pair.all("Alarm") if alarm["MetricName"] == "Paused"} == {
        *services
    }


def test_both_sit_in_the_private_subnets_of_the_apps_vpc_and_migrate_once_those_reach_out(pair):
    assert len(pair.ids("VPC")) == len(pair.ids("NatGateway")) == 1
    private = [{"Ref": name} for name in pair.ids("Subnet") if "Private" in name]
    assert [group["SubnetIds"] for group in pair.all("DBSubnetGroup")] == [private] * 2
    ours = [name for name in pair.ids("Function") if "VpcConfig" in pair.follow(name)]
    assert [pair.follow(name)["VpcConfig"]["SubnetIds"] for name in ours] == [private] * 12
    routes = {name for name in pair.ids("Route") if "NatGatewayId" in pair.follow(name)}
    assert routes
    assert all(routes <= set(pair.resources[name]["DependsOn"]) for name in ours)


def test_a_pipeline_with_attachments_has_the_memory_for_them(pair):
    assert {each["MemorySize"] for each in pair.all("Function") if "VpcConfig" in each} == {640}


def test_a_sender_can_send_and_upload_to_its_pipeline_and_read_nothing(pair):
    [role] = [name for name in pair.ids("Role") if name.startswith("Backend")]
    queue, bucket = (target(pair.outputs[key]) for key in ("FormsQueueUrl", "FormsAttachmentsBucket"))
    assert pair.role_grants(role) == {
        *((f"sqs:{action}", queue) for action in ("SendMessage", "GetQueueAttributes", "GetQueueUrl")),
        *((f"s3:{action}", f"{bucket}/*") for action in ("PutObject", "AbortMultipartUpload")),
    }


def test_a_reader_can_find_the_outputs_and_ask_the_reader_function_alone(pair):
    [role] = [name for name in pair.ids("Role") if name.startswith("Onlooker")]
    assert pair.role_grants(role) == {
        ("lambda:InvokeFunction", target(pair.outputs["FormsReaderFunction"])),
        ("cloudformation:DescribeStacks", "AWS::StackId"),
    }


@pytest.mark.parametrize(
    ("output", "narrowed"),
    [
        (
            "FormsEventBus",
            {"detail-type": ["Job ended", "Message rejected"], "detail": {"state": ["failed", {"exists": False}]}},
        ),
        ("PartnerfilingsEventBus", {}),
    ],
)
def test_on_outcome_listens_to_its_own_pipelines_bus(pair, output, narrowed):
    [rule] = [rule for rule in pair.all("Events::Rule") if rule.get("EventBusName") == pair.outputs[output]]
    assert rule["EventPattern"] == {"source": ["captcha-pipeline"], "detail-type": ["Job ended"], **narrowed}
    assert [target(each["Arn"])[:5] for each in rule["Targets"]] == ["Inbox"]


def test_a_checks_alarm_names_its_pipeline_in_the_command(pair):
    descriptions = [alarm["AlarmDescription"] for alarm in pair.all("Alarm") if "-CheckDown-" in alarm["AlarmName"]]
    assert [re.search(r"--stack (\S+)`", text)[1] for text in descriptions] == ["Shop/Forms", "Shop/Partnerfilings"]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("unknown state", "should list some of succeeded, failed, unknown, cancelled, rejected; got ['success']"),
        ("state that is no end", "got ['waiting']"),
        ("states as text", "got 'failed'"),
        ("no states", "got []"),
        ("site as target", "should be where the events go"),
        ("name", "name: should be a letter"),
        ("two vpcs", "own_vpc.toml: aws.vpc_id names a VPC, and so does the construct's vpc"),
        ("no way out", "no private subnet with a route to the internet"),
        ("subnets alone", "Give that too"),
        ("region", "no root certificate for xx-nowhere-1"),
    ],
)
def test_a_mistake_is_refused_at_synth_with_its_fix(synthesized, mistake, message):
    assert message in json.loads((synthesized / "refusals.json").read_text())[mistake]
