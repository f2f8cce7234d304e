"""The queues and the functions, as CloudFormation is asked for them."""

import json
import tomllib

import pytest

from captcha_pipeline.config import load_settings
from tests.infra.template import ARN, RUNNING, target
from tests.infra.variants import SECRET_ARN, VARIANTS

FUNCTIONS = (*RUNNING, "migrate", "reader")


def test_the_queue_hides_a_message_for_180_seconds_and_dead_letters_it_after_5_receives(sample):
    queue = sample.follow(sample.outputs["QueueUrl"])
    assert (queue["VisibilityTimeout"], queue["ReceiveMessageWaitTimeSeconds"]) == (180, 20)
    assert queue["RedrivePolicy"]["maxReceiveCount"] == 5
    assert target(queue["RedrivePolicy"]["deadLetterTargetArn"]) == target(sample.outputs["DeadLetterQueueUrl"])


@pytest.mark.parametrize("output", ["QueueUrl", "DeadLetterQueueUrl"])
def test_both_queues_keep_messages_14_days_encrypted_and_refuse_plain_http(sample, output):
    queue = sample.follow(sample.outputs[output])
    assert (queue["MessageRetentionPeriod"], queue["SqsManagedSseEnabled"]) == (14 * 86400, True)
    [policy] = [policy for policy in sample.all("QueuePolicy") if policy["Queues"] == [sample.outputs[output]]]
    [statement] = policy["PolicyDocument"]["Statement"]
    assert (statement["Effect"], statement["Condition"]) == ("Deny", {"Bool": {"aws:SecureTransport": "false"}})


def test_only_the_job_queue_may_use_the_dead_letter_queue(sample):
    policy = sample.follow(sample.outputs["DeadLetterQueueUrl"])["RedriveAllowPolicy"]
    [source] = policy["sourceQueueArns"]
    assert policy["redrivePermission"] == "byQueue"
    assert source["Fn::Join"][1][-1] == ":" + sample.follow(sample.outputs["QueueUrl"])["QueueName"]


def test_the_worker_takes_one_message_at_a_time_and_reports_failures(sample):
    mapping = sample.one("EventSourceMapping")
    assert (mapping["BatchSize"], mapping["FunctionResponseTypes"]) == (1, ["ReportBatchItemFailures"])
    assert target(mapping["FunctionName"]) == sample.function_id("worker")
    assert target(mapping["EventSourceArn"]) == target(sample.outputs["QueueUrl"])


@pytest.mark.parametrize(("variant", "mapped", "reserved"), [("sample", 5, 5), ("own_both", 7, 7), ("tuned", 2, None)])
def test_the_workers_concurrency_follows_threads(templates, variant, mapped, reserved):
    assert templates[variant].one("EventSourceMapping")["ScalingConfig"] == {"MaximumConcurrency": mapped}
    assert templates[variant].function("worker").get("ReservedConcurrentExecutions") == reserved


def test_threads_overridden_at_synth_reach_every_function(templates):
    variables = [templates["own_both"].function(name)["Environment"]["Variables"] for name in FUNCTIONS]
    assert {each["CAPTCHAAI_THREADS"] for each in variables} == {"7"}


def test_only_the_worker_may_wake_itself_without_end(sample):
    assert [name for name in FUNCTIONS if sample.function(name).get("RecursiveLoop") == "Allow"] == ["worker"]


@pytest.mark.parametrize(("variant", "timeout", "visibility"), [("sample", 170, 180), ("tuned", 211, 301)])
def test_a_worker_is_stopped_after_its_attempt_and_before_its_lease_ends(templates, variant, timeout, visibility):
    template = templates[variant]
    settings = load_settings(template.folder.with_suffix(".toml"))
    assert template.function("worker")["Timeout"] == template.function("admin")["Timeout"] == timeout
    assert template.follow(template.outputs["QueueUrl"])["VisibilityTimeout"] == visibility
    assert settings.attempt_time < timeout < settings.lease_time < visibility


@pytest.mark.parametrize(("variant", "rate"), [("sample", "rate(1 minute)"), ("tuned", "rate(2 minutes)")])
def test_the_sweeper_runs_each_sweep_interval(templates, variant, rate):
    [rule] = [rule for rule in templates[variant].all("Events::Rule") if "day" not in rule["ScheduleExpression"]]
    assert (rule["ScheduleExpression"], rule["State"]) == (rate, "ENABLED")
    assert [target(each["Arn"]) for each in rule["Targets"]] == [templates[variant].function_id("sweeper")]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_runs_the_layer_on_the_chosen_runtime_with_its_settings_file(sample, tuned, name):
    function = sample.function(name)
    assert (function["Runtime"], function["Architectures"], function["MemorySize"]) == ("python3.13", ["arm64"], 512)
    assert [target(layer) for layer in function["Layers"]] == sample.ids("LayerVersion")
    assert sample.follow(function["LoggingConfig"]["LogGroup"]) == {"RetentionInDays": 30}

    assert (sample.asset(sample.function_id(name)) / "pipeline.toml").read_text() == VARIANTS["sample"]

    function = tuned.function(name)
    variables = function["Environment"]["Variables"]
    shipped = tuned.asset(tuned.function_id(name)) / variables["CAPTCHA_PIPELINE_CONFIG"]
    assert tomllib.loads(shipped.read_text()) == tomllib.loads(VARIANTS["tuned"]) | {"notify_url": "secret"}
    assert (variables["POWERTOOLS_SERVICE_NAME"], function["MemorySize"]) == ("Second", 1024)
    assert tuned.follow(function["LoggingConfig"]["LogGroup"]) == {"RetentionInDays": 90}


def test_migrations_run_after_the_database_is_reachable_and_before_new_code_runs(sample):
    [trigger] = sample.ids("Trigger")
    properties = sample.resources[trigger]["Properties"]
    assert target(sample.follow(properties["HandlerArn"])["FunctionName"]) == sample.function_id("migrate")
    assert (properties["InvocationType"], properties["ExecuteOnHandlerChange"]) == ("RequestResponse", True)
    assert int(properties["Timeout"]) > sample.function("migrate")["Timeout"] * 1000

    kinds = ("DBInstance", "SecretTargetAttachment", "SecurityGroupIngress", "NatGateway", "Route")
    assert {name for kind in kinds for name in sample.ids(kind)} <= set(sample.resources[trigger]["DependsOn"])
    for later in (*map(sample.function_id, RUNNING), *sample.ids("EventSourceMapping")):
        assert trigger in sample.resources[later]["DependsOn"]


def test_a_change_to_the_layer_alone_runs_the_migrations_again(synthesized, sample):
    edited = json.loads((synthesized / "edited_sql_and_old_roots" / sample.path.name).read_text())["Resources"]
    [trigger] = sample.ids("Trigger")
    migrate = sample.function_id("migrate")
    assert edited[migrate]["Properties"] == sample.resources[migrate]["Properties"]
    assert edited[trigger]["Properties"]["HandlerArn"] != sample.resources[trigger]["Properties"]["HandlerArn"]


def test_the_keys_secret_starts_empty_so_no_deploy_can_show_or_overwrite_it(sample):
    assert sample.follow(sample.outputs["ApiKeySecret"]).keys() == {"Description"}
    for name in RUNNING:
        assert sample.function(name)["Environment"]["Variables"]["API_KEY_SECRET"] == sample.outputs["ApiKeySecret"]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_role_is_allowed_what_its_function_does_and_no_more(templates, name):
    template = templates["own_database"]
    log, queue = target(template.function(name)["LoggingConfig"]["LogGroup"]), target(template.outputs["QueueUrl"])
    parameter = f"{ARN.format('ssm')}:parameter{template.ids('SSM::Parameter')[0]}"
    expected = {("logs:CreateLogStream", log), ("logs:PutLogEvents", log)}
    expected |= {("secretsmanager:GetSecretValue", SECRET_ARN), ("kms:Decrypt", "*")}
    if name in RUNNING:
        expected |= {("secretsmanager:GetSecretValue", target(template.outputs["ApiKeySecret"]))}
        expected |= {("sqs:SendMessage", queue), ("events:PutEvents", target(template.outputs["EventBus"]))}
        expected |= {("ssm:GetParameter", parameter)}
    if name == "sweeper":
        expected |= {("ssm:PutParameter", parameter)}
    if name == "worker":
        actions = ("ReceiveMessage", "DeleteMessage", "ChangeMessageVisibility", "GetQueueAttributes", "GetQueueUrl")
        expected |= {(f"sqs:{action}", queue) for action in actions}
    assert template.grants(name) == expected
    assert "ManagedPolicyArns" not in template.follow(template.function(name)["Role"])
    [decrypt] = [statement for statement in template.statements(name) if statement["Action"] == "kms:Decrypt"]
    assert decrypt["Condition"]["StringEquals"] == {"kms:EncryptionContext:SecretARN": SECRET_ARN}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_network_rights_that_lambda_needs_are_denied_to_our_code(sample, name):
    allow, deny = [statement for statement in sample.statements(name) if statement["Resource"] == "*"]
    assert (allow["Effect"], deny["Effect"], allow["Action"]) == ("Allow", "Deny", deny["Action"])
    assert all(action.startswith("ec2:") for action in allow["Action"])
    assert list(deny["Condition"]["ArnLike"]) == ["lambda:SourceFunctionArn"]


@pytest.mark.parametrize("name", RUNNING)
def test_events_go_to_the_pipelines_own_bus_under_its_source_alone(sample, name):
    assert sample.variables(name)["EVENT_BUS"] == sample.outputs["EventBus"]
    [put] = [statement for statement in sample.statements(name) if statement["Action"] == "events:PutEvents"]
    assert put["Condition"] == {"StringEquals": {"events:source": "captcha-pipeline"}}


def test_the_outputs_name_what_an_operator_needs(sample):
    promised = {"QueueUrl", "DeadLetterQueueUrl", "AdminFunction", "ApiKeySecret", "Dashboard", "NatAddress"}
    assert sample.outputs.keys() == promised | {
        "ReaderFunction",
        "AlarmTopic",
        "DatabaseSecret",
        "SecurityGroup",
        "EventBus",
    }
    assert target(sample.outputs["AdminFunction"]) == sample.function_id("admin")
    assert [target(sample.outputs["NatAddress"])] == sample.ids("EIP")


def test_two_stacks_in_one_account_share_no_name(sample, tuned):
    assert len(sample.names()) > 10
    assert set(sample.names()).isdisjoint(tuned.names())
    assert '"Export"' not in sample.text
