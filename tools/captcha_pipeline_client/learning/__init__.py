"""Learns a target's rules from a reply that a person explains. Nothing here prompts, or contacts the site.

`lesson` says what the reply could mean, and `teach` saves the rule and settles the jobs. Both raise UserError.
"""

from captcha_pipeline_client.learning.lessons import Choice, Lesson, Reference, Taught, lesson, teach, teachable
from captcha_pipeline_client.learning.meanings import MEANINGS, Meaning

__all__ = ["MEANINGS", "Choice", "Lesson", "Meaning", "Reference", "Taught", "lesson", "teach", "teachable"]
