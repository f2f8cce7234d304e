"""Whatever AWS or its client refuses becomes a UserError that says what to do."""

from collections.abc import Iterator
from contextlib import contextmanager

from botocore import exceptions
from botocore.config import Config

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_client.backends.unreachable import Unreachable

USUAL = Config(connect_timeout=5, read_timeout=30, retries={"mode": "standard", "total_max_attempts": 3})
# Lambda's answers while it restores the network of a function that was idle for weeks. The call did not run.
NOT_READY = ("ResourceNotReadyException", "ResourceConflictException")
_BAD_CREDENTIALS = ("ExpiredToken", "InvalidClientTokenId", "UnrecognizedClient", "SignatureDoesNotMatch")
_WITHOUT_CRT = (
    "These AWS credentials, such as those of `aws login`, need the package botocore[crt] beside captcha-pipeline.\n"
    'Add it with `pip install "botocore[crt]"`, or install again with `uv tool install --with "botocore[crt]"`.\n'
    'Or hand them over in the environment: eval "$(aws configure export-credentials --format env)"'
)


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except exceptions.NoCredentialsError:
        raise UserError("No AWS credentials were found. Sign in with the AWS CLI, or give --profile.") from None
    except exceptions.NoRegionError:
        raise UserError("No AWS region is set. Give --region, or set one in your AWS profile.") from None
    except exceptions.ProfileNotFound as error:
        raise UserError(f"{error}. Check --profile and AWS_PROFILE.") from None
    except exceptions.MissingDependencyException:
        raise UserError(_WITHOUT_CRT) from None
    except exceptions.ClientError as error:
        code, message = (error.response.get("Error", {}).get(key, "") for key in ("Code", "Message"))
        fix = "Sign in again." if str(code).startswith(_BAD_CREDENTIALS) else ""
        if "AccessDenied" in str(code):
            fix = "Ask for that permission, or give another --profile."
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        kind = Unreachable if status == 429 or status >= 500 or code in NOT_READY else UserError
        raise kind(f"AWS refused {error.operation_name} ({code}): {message}\n{fix}".strip()) from None
    except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
        raise Unreachable(f"Cannot use AWS: {error}") from None
    except exceptions.BotoCoreError as error:
        raise UserError(f"Cannot use AWS: {error}") from None
