"""Where the functions and the database sit: a new VPC, or the operator's own."""

from aws_cdk import Annotations, Fn, Tags
from aws_cdk import aws_ec2 as ec2
from constructs import Construct

from captcha_pipeline.config import AwsSettings, ConfigError
from captcha_pipeline_cdk.logs import log_group
from captcha_pipeline_cdk.naming import visible_path
from captcha_pipeline_cdk.plan import Plan


class Network(Construct):
    vpc: ec2.IVpc

    def __init__(self, scope: Construct, plan: Plan, vpc: ec2.IVpc | None, subnets: ec2.SubnetSelection | None) -> None:
        super().__init__(scope, "Network")
        aws = plan.settings.aws
        self.nat_addresses: list[str] = []
        if vpc and aws.vpc_id:
            raise ConfigError(f"{plan.path}: aws.vpc_id names a VPC, and so does the construct's vpc. Remove one.")
        if subnets and not vpc:
            raise ValueError("vpc_subnets: selects from the construct's vpc. Give that too.")
        if vpc:
            self._use(vpc, subnets)
        elif aws.vpc_id:
            self._adopt(aws.vpc_id, aws.subnet_ids)
        else:
            self._create(aws)
        self.security_group = ec2.SecurityGroup(
            self, "Functions", vpc=self.vpc, description="The functions of the pipeline"
        )

    def _use(self, vpc: ec2.IVpc, subnets: ec2.SubnetSelection | None) -> None:
        # Left to itself the CDK would fall back on isolated subnets, where every job would wait for ever.
        if not (subnets or vpc.private_subnets):
            raise ValueError(
                "vpc: has no private subnet with a route to the internet, which the functions need to reach "
                "targets. Add some, or name them in vpc_subnets."
            )
        self.vpc = vpc
        subnets = subnets or ec2.SubnetSelection(subnet_type=ec2.SubnetType.PRIVATE_WITH_EGRESS, one_per_az=True)
        self.function_subnets = self.database_subnets = subnets

    def _adopt(self, vpc_id: str, subnet_ids: tuple[str, ...]) -> None:
        # By id and not by lookup, so that synth needs no account. The CDK asks for a zone, which nothing here uses.
        zones = [Fn.select(0, Fn.get_azs())]
        self.vpc = ec2.Vpc.from_vpc_attributes(self, "OwnVpc", vpc_id=vpc_id, availability_zones=zones)
        subnets = [ec2.Subnet.from_subnet_id(self, subnet_id, subnet_id) for subnet_id in subnet_ids]
        for subnet in subnets:
            Annotations.of(subnet).acknowledge_warning("@aws-cdk/aws-ec2:noSubnetRouteTableId", "No route is added.")
        self.function_subnets = self.database_subnets = ec2.SubnetSelection(subnets=subnets)

    def _create(self, aws: AwsSettings) -> None:
        self.vpc = ec2.Vpc(
            self,
            "Vpc",
            max_azs=2,
            nat_gateways=2 if aws.high_availability else 1,
            subnet_configuration=[
                ec2.SubnetConfiguration(name=name, subnet_type=kind, cidr_mask=24, map_public_ip_on_launch=public_ip)
                for name, kind, public_ip in (
                    ("Nat", ec2.SubnetType.PUBLIC, False),
                    ("Functions", ec2.SubnetType.PRIVATE_WITH_EGRESS, None),
                    ("Database", ec2.SubnetType.PRIVATE_ISOLATED, None),
                )
            ],
        )
        flow_log = self.vpc.add_flow_log(
            "Refused",
            traffic_type=ec2.FlowLogTrafficType.REJECT,
            destination=ec2.FlowLogDestination.to_cloud_watch_logs(log_group(self, aws)),
        )
        subnets = (*self.vpc.public_subnets, *self.vpc.private_subnets, *self.vpc.isolated_subnets)
        for part in (self.vpc, flow_log, *subnets):
            Tags.of(part).add("Name", visible_path(part))  # what the console shows
        self.function_subnets = ec2.SubnetSelection(subnet_group_name="Functions")
        self.database_subnets = ec2.SubnetSelection(subnet_group_name="Database")
        self.nat_addresses = [child.ref for child in self.vpc.node.find_all() if isinstance(child, ec2.CfnEIP)]
