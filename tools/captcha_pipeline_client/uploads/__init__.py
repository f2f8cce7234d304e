"""Workbooks that were uploaded to be filed. They are kept for a while, so that a batch can be continued."""

from captcha_pipeline_client.uploads.folder import KEPT_FOR, MAX_BYTES, MAX_FILES, SHEET_SUFFIXES, Uploads
from captcha_pipeline_client.uploads.upload import Upload

__all__ = ["KEPT_FOR", "MAX_BYTES", "MAX_FILES", "SHEET_SUFFIXES", "Upload", "Uploads"]
