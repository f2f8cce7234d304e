"""Tries a provider's key before it replaces the stored one."""

from pydantic import Field

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.operation import Answer, Operation
from captcha_pipeline.provider.client import Kind, Provider, ThreadsInfo
from captcha_pipeline.store.decisions import Refused

_KEPT = "The key was not stored, and the one before it stays."


class KeyAccepted(Answer):
    threads: int | None  # of the key's plan, if the provider says


class TryKey(Operation[KeyAccepted]):
    action = "try_key"
    key: str = Field(repr=False, min_length=1, max_length=500)

    def perform(self, pipeline: Context, deadline: Deadline) -> KeyAccepted:
        """One free call, from the address that the jobs will come from. It needs no database."""
        settings = pipeline.settings
        reply = Provider(settings.provider.base_url, self.key, settings.timing.http_timeout).threads_info()
        if isinstance(reply, ThreadsInfo):
            if not reply.threads:
                raise Refused(f"This key has no plan at the provider. Buy or renew one. {_KEPT}")
            return KeyAccepted(threads=reply.threads)
        if reply.kind is Kind.ACCOUNT:
            raise Refused(f"The provider refused this key with {reply.code}. {_KEPT}")
        if reply.code == "ERROR_BAD_PARAMETERS":  # a service without that call, which has looked at the key first
            return KeyAccepted(threads=None)
        raise Refused(f"The provider did not confirm this key ({reply.code}). Try again later. {_KEPT}")
