"""When a stack's bucket lets go of an attachment. The construct and the functions must agree on it."""

from datetime import timedelta

FILES_KEPT = timedelta(days=14)  # at least; as long as SQS keeps a message
UNNEEDED_TAG = {"captcha-pipeline": "unneeded"}
