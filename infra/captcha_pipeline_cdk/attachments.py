"""The bucket for the files of jobs."""

from typing import cast

from aws_cdk import Duration, RemovalPolicy, Stack
from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_iam as iam
from aws_cdk import aws_s3 as s3
from constructs import Construct

from captcha_pipeline.model.retention import FILES_KEPT, UNNEEDED_TAG
from captcha_pipeline_cdk.function import Function, Shared
from captcha_pipeline_cdk.review import acknowledge


class Attachments(Construct):
    def __init__(self, scope: Construct) -> None:
        super().__init__(scope, "Attachments")
        self.bucket = s3.Bucket(
            self,
            "Bucket",
            block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
            encryption=s3.BucketEncryption.S3_MANAGED,
            enforce_ssl=True,
            lifecycle_rules=[
                s3.LifecycleRule(expiration=Duration.days(FILES_KEPT.days), tag_filters=UNNEEDED_TAG),
                s3.LifecycleRule(abort_incomplete_multipart_upload_after=Duration.days(1)),
            ],
            # CloudFormation cannot delete a bucket that holds files.
            removal_policy=RemovalPolicy.RETAIN,
        )
        acknowledge(self.bucket, "S1", "Access logs would need a second bucket; each job's history records its use.")

    def give_to(self, function: Function) -> None:
        self._give(function, "s3:GetObject")

    def add_expiry(self, shared: Shared) -> Function:
        """No age is safe for a file whose job is held or unknown, so a function marks those that may go."""
        description = "Marks the attachments that no job needs any more, for the bucket to delete"
        expiry = Function(self, "Expiry", shared, description=description, timeout=900)
        self._give(expiry, "s3:PutObjectTagging")
        daily = events.Schedule.rate(Duration.days(1))
        events.Rule(self, "Schedule", schedule=daily, targets=[targets.LambdaFunction(expiry.function)])
        return expiry

    def _give(self, function: Function, action: str) -> None:
        function.function.add_environment("ATTACHMENTS_BUCKET", self.bucket.bucket_name)
        self._grant_on_files(function.role, [action])
        # Without it, S3 reports a missing file as a refusal.
        function.role.add_to_policy(iam.PolicyStatement(actions=["s3:ListBucket"], resources=[self.bucket.bucket_arn]))

    def grant_upload(self, grantee: iam.IGrantable) -> iam.Grant:
        return self._grant_on_files(grantee, ["s3:PutObject", "s3:AbortMultipartUpload"])

    def _grant_on_files(self, grantee: iam.IGrantable, actions: list[str]) -> iam.Grant:
        grant = iam.Grant.add_to_principal_or_resource(
            grantee=grantee, actions=actions, resource_arns=[self.bucket.arn_for_objects("*")], resource=self.bucket
        )
        if isinstance(principal := grantee.grant_principal, Construct):
            bucket_id = Stack.of(self).get_logical_id(cast(s3.CfnBucket, self.bucket.node.default_child))
            acknowledge(principal, f"IAM5[Resource::<{bucket_id}.Arn>/*]", "The bucket holds only the files of jobs.")
        return grant
