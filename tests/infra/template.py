"""Questions about a synthesized template."""

import json
import re
import subprocess
import sys
from pathlib import Path

RUNNING = ("worker", "sweeper", "admin")
ARN = "arn:AWS::Partition:{}:AWS::Region:AWS::AccountId"  # as `target` spells the start of one


class Template:
    def __init__(self, folder):
        self.folder = folder
        [self.path] = folder.glob("*.template.json")
        self.text = self.path.read_text()
        data = json.loads(self.text)
        self.resources = data["Resources"]
        self.outputs = {name: output["Value"] for name, output in data["Outputs"].items()}

    def ids(self, kind):
        return [name for name, resource in self.resources.items() if resource["Type"].endswith(f"::{kind}")]

    def all(self, kind):
        return [self.resources[name].get("Properties", {}) for name in self.ids(kind)]

    def one(self, kind):
        [properties] = self.all(kind)
        return properties

    def follow(self, reference):
        """The properties of the resource that a Ref or GetAtt names."""
        return self.resources[target(reference)].get("Properties", {})

    def function_id(self, name):
        handler = f"captcha_pipeline_functions.{name}.handler"
        [found] = [i for i in self.ids("Function") if self.resources[i]["Properties"]["Handler"] == handler]
        return found

    def function(self, name):
        return self.resources[self.function_id(name)]["Properties"]

    def variables(self, name):
        return self.function(name)["Environment"]["Variables"]

    def statements(self, name):
        return self.role_statements(target(self.function(name)["Role"]))

    def role_statements(self, role):
        policies = [policy for policy in self.all("IAM::Policy") if {"Ref": role} in policy["Roles"]]
        return [statement for policy in policies for statement in policy["PolicyDocument"]["Statement"]]

    def grants(self, name):
        return self.role_grants(target(self.function(name)["Role"]))

    def role_grants(self, role):
        """What a role is allowed, as pairs of action and logical id."""
        return {
            (action, target(resource))
            for statement in self.role_statements(role)
            if statement["Effect"] == "Allow"
            for action in _listed(statement["Action"])
            for resource in _listed(statement["Resource"])
        }

    def names(self):
        """The physical names that the template chooses."""
        keys = ("QueueName", "FunctionName", "LayerName", "AlarmName", "DashboardName", "TopicName", "LogGroupName")
        keys += ("RoleName", "GroupName", "DBInstanceIdentifier", "DBSubnetGroupName", "BucketName", "Name")
        values = [self.follow(name).get(key) for name in self.resources for key in keys]
        return [json.dumps(value) for value in values if isinstance(value, str) or "Fn::Join" in (value or {})]

    def alarm(self, name):
        [found] = [alarm for alarm in self.all("Alarm") if alarm["AlarmName"].endswith(f"-{name}")]
        return found

    def widgets(self):
        body = json.loads(target(self.one("Dashboard")["DashboardBody"]))
        return {widget["properties"]["title"]: widget["properties"] for widget in body["widgets"]}

    def metrics(self, namespace):
        """What the dashboard and the alarms read from that namespace, each with the names of its dimensions."""
        found = set()
        for line in (line for widget in self.widgets().values() for line in widget.get("metrics", [])):
            if line[0] == namespace:
                found.add((namespace, line[1], frozenset(line[2:-1:2])))
            elif search := re.search(rf'{{{namespace},(.+?)}} MetricName="(\w+)"', str(line[0])):
                found.add((namespace, search[2], frozenset(search[1].split(","))))
        for alarm in self.all("Alarm"):
            if alarm.get("Namespace") == namespace:
                found.add((namespace, alarm["MetricName"], frozenset(each["Name"] for each in alarm["Dimensions"])))
        return found

    def asset(self, logical_id):
        return Path(self.resources[logical_id]["Metadata"]["aws:asset:path"])


def cfn_lint(*templates):
    """Its complaints, if it has any."""
    redundant_depends_on = "W3005"  # the CDK writes them
    command = [Path(sys.executable).with_name("cfn-lint"), "--ignore-checks", redundant_depends_on, "--template"]
    result = subprocess.run([*command, *(each.path for each in templates)], capture_output=True, text=True)
    return result.stdout + (f"{result.stderr}exit {result.returncode}" if result.returncode else "")


def target(reference):
    if isinstance(reference, str):
        return reference
    if "Fn::Join" in reference:
        return "".join(map(target, reference["Fn::Join"][1]))
    return reference.get("Ref") or reference["Fn::GetAtt"][0]


def _listed(value):
    return value if isinstance(value, list) else [value]
