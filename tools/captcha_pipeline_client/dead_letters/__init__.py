"""A dead-letter queue that explains itself, on SQS or RabbitMQ."""

from captcha_pipeline.operations.dead_letter_operations import Discard
from captcha_pipeline_client.dead_letters.handling import DeadLetters, Handled, Listing
from captcha_pipeline_client.dead_letters.letters import Letter
from captcha_pipeline_client.dead_letters.opening import open_dead_letters

__all__ = ["DeadLetters", "Discard", "Handled", "Letter", "Listing", "open_dead_letters"]
