"""The network and the database: the stack's own, or the operator's."""

import json

import pytest

from tests.infra.template import RUNNING, target
from tests.infra.variants import MANAGED_SECRET_ARN, SECRET_ARN, SUBNET_IDS, VPC_ID


def termination_protection(template):
    artifacts = json.loads((template.folder / "manifest.json").read_text())["artifacts"]
    return artifacts[template.path.name.removesuffix(".template.json")]["properties"]["terminationProtection"]


def test_the_database_is_small_private_encrypted_and_backed_up(sample):
    expected = {
        "Engine": "postgres",
        "DBInstanceClass": "db.t4g.micro",
        "AllocatedStorage": "20",
        "MultiAZ": False,
        "PubliclyAccessible": False,
        "StorageEncrypted": True,
        "BackupRetentionPeriod": 7,
    }
    assert sample.one("DBInstance").items() >= expected.items()
    assert sample.one("DBParameterGroup")["Parameters"]["rds.force_ssl"] == "1"
    assert "{{resolve:secretsmanager:" in json.dumps(sample.one("DBInstance")["MasterUserPassword"])


def test_backups_are_kept_as_long_as_the_settings_say(tuned):
    assert tuned.one("DBInstance")["BackupRetentionPeriod"] == 0


def test_the_stack_and_its_database_are_protected_until_the_settings_say_otherwise(sample, tuned):
    for template, protected in (sample, True), (tuned, False):
        assert template.one("DBInstance")["DeletionProtection"] is termination_protection(template) is protected
        database = template.resources[template.ids("DBInstance")[0]]
        assert database["DeletionPolicy"] == database["UpdateReplacePolicy"] == "Snapshot"


def test_only_the_functions_reach_the_database_and_it_reaches_nothing(sample):
    ingress = sample.one("SecurityGroupIngress")
    assert [ingress["GroupId"]] == sample.one("DBInstance")["VPCSecurityGroups"]
    assert [ingress["SourceSecurityGroupId"]] == sample.function("worker")["VpcConfig"]["SecurityGroupIds"]
    assert not any("SecurityGroupIngress" in group for group in sample.all("SecurityGroup"))

    routed = [route["RouteTableId"] for route in sample.all("Route")]
    ways_out = [
        each["SubnetId"] for each in sample.all("SubnetRouteTableAssociation") if each["RouteTableId"] in routed
    ]
    assert all(subnet in ways_out for subnet in sample.function("worker")["VpcConfig"]["SubnetIds"])
    assert not any(subnet in ways_out for subnet in sample.one("DBSubnetGroup")["SubnetIds"])


def test_there_is_one_nat_gateway_unless_high_availability_is_asked_for(sample, tuned):
    assert (len(sample.ids("NatGateway")), len(tuned.ids("NatGateway"))) == (1, 2)
    assert [target(part) for part in tuned.outputs["NatAddress"]["Fn::Join"][1]] == tuned.ids("EIP")
    assert (tuned.one("DBInstance")["MultiAZ"], tuned.one("DBInstance")["DBInstanceClass"]) == (True, "db.t4g.small")


@pytest.mark.parametrize("variant", ["own_vpc", "own_both"])
def test_the_operators_vpc_is_used_without_a_lookup(templates, variant):
    template = templates[variant]
    assert template.ids("VPC") == template.ids("NatGateway") == []
    assert "NatAddress" not in template.outputs
    assert template.function("worker")["VpcConfig"]["SubnetIds"] == SUBNET_IDS
    assert {group["VpcId"] for group in template.all("SecurityGroup")} == {VPC_ID}
    assert "missing" not in json.loads((template.folder / "manifest.json").read_text())


def test_the_stacks_database_can_sit_in_the_operators_vpc(templates):
    assert templates["own_vpc"].one("DBSubnetGroup")["SubnetIds"] == SUBNET_IDS


@pytest.mark.parametrize(("variant", "secret"), [("own_database", SECRET_ARN), ("own_both", MANAGED_SECRET_ARN)])
def test_the_operators_postgres_replaces_rds(templates, variant, secret):
    assert "AWS::RDS::" not in templates[variant].text
    assert templates[variant].function("migrate")["Environment"]["Variables"]["DATABASE_SECRET"] == secret


@pytest.mark.parametrize("name", [*RUNNING, "migrate"])
def test_the_settings_supply_what_a_managed_secret_lacks(templates, name):
    address = {"DATABASE_HOST": "db.example.test", "DATABASE_PORT": "6432", "DATABASE_NAME": "forms"}
    assert templates["own_both"].variables(name).items() >= address.items()
    assert templates["own_database"].variables(name).keys().isdisjoint(address)


def test_an_outside_database_needs_no_network(templates):
    assert "AWS::EC2::" not in templates["own_database"].text
    assert "VpcConfig" not in templates["own_database"].text


def test_the_operators_ca_is_shipped_with_the_functions(synthesized, templates):
    template = templates["own_database"]
    name = template.function("worker")["Environment"]["Variables"]["DATABASE_CA"]
    assert (template.asset(template.function_id("worker")) / name).read_text() == (synthesized / "ca.pem").read_text()
