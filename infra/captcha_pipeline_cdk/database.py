"""The stack's own PostgreSQL."""

from aws_cdk import Duration, RemovalPolicy
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_rds as rds
from constructs import Construct

from captcha_pipeline.config import AwsSettings
from captcha_pipeline_cdk.naming import visible_path
from captcha_pipeline_cdk.network import Network
from captcha_pipeline_cdk.review import acknowledge


class Database(Construct):
    def __init__(self, scope: Construct, aws: AwsSettings, network: Network) -> None:
        super().__init__(scope, "Database")
        # The default description is the whole path, and a changed description replaces the group.
        description = f"{visible_path(self)}/Access"
        access = ec2.SecurityGroup(self, "Access", vpc=network.vpc, description=description, allow_all_outbound=False)
        self.instance = rds.DatabaseInstance(
            self,
            "Postgres",
            # The major version alone: RDS retires minor ones, and upgrades to new ones by itself.
            engine=rds.DatabaseInstanceEngine.postgres(version=rds.PostgresEngineVersion.VER_17),
            instance_type=ec2.InstanceType(aws.database_instance.removeprefix("db.")),
            multi_az=aws.high_availability,
            vpc=network.vpc,
            vpc_subnets=network.database_subnets,
            security_groups=[access],
            publicly_accessible=False,
            database_name="pipeline",
            credentials=rds.Credentials.from_generated_secret("pipeline"),
            ca_certificate=rds.CaCertificate.RDS_CA_RSA2048_G1,
            parameters={
                "rds.force_ssl": "1",
                "log_error_verbosity": "terse",  # an error's detail can quote a row, field values and all
            },
            storage_type=rds.StorageType.GP3,
            allocated_storage=20,
            max_allocated_storage=100,
            storage_encrypted=True,
            backup_retention=Duration.days(aws.backup_days),
            deletion_protection=aws.deletion_protection,
            removal_policy=RemovalPolicy.SNAPSHOT,
        )
        self.instance.connections.allow_default_port_from(network.security_group, "The functions of the pipeline")
        assert self.instance.secret
        self.secret_arn = self.instance.secret.secret_arn

        acknowledge(self, "RDS11", "Only the functions' security group reaches the port; moving it would add nothing.")
        acknowledge(
            self, "SMG4", "Rotation is the operator's choice; the functions read the secret again when refused."
        )
        if not aws.high_availability:
            acknowledge(self, "RDS3", "Jobs wait out an outage in the queue; aws.high_availability adds a standby.")
        if not aws.backup_days:
            acknowledge(self, "RDS13", "Turned off in the settings.")
        if not aws.deletion_protection:
            acknowledge(self, "RDS10", "Turned off in the settings, to remove the stack. A snapshot is still kept.")
