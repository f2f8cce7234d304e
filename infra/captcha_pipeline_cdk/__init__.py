"""The pipeline as a CDK construct. docs/how-to/deployment.md describes it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from captcha_pipeline_cdk.construct import CaptchaPipeline

__all__ = ["CaptchaPipeline"]


def __getattr__(name: str) -> object:
    """Loading the CDK starts Node and takes seconds, which the modules that only check and build do without."""
    if name != "CaptchaPipeline":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        from captcha_pipeline_cdk.construct import CaptchaPipeline
    except ModuleNotFoundError as error:
        raise ImportError(f'The construct needs {error.name}. Install "captcha-pipeline[cdk]".') from error
    return CaptchaPipeline
