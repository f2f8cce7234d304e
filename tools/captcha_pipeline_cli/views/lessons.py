"""`learn`, and the same questions after a `run` that left jobs unknown."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.plurals import counted
from captcha_pipeline_cli.output.printing import note, print_json, say
from captcha_pipeline_cli.views import questions
from captcha_pipeline_cli.views.form_report import command_line
from captcha_pipeline_client import learning
from captcha_pipeline_client.backends.backend import Backend
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_client.learning import Lesson, Meaning, Taught

_LINES_SHOWN, _WIDTH = 20, 200


class Answers(NamedTuple):
    meaning: Meaning | None
    phrase: str | None
    reference: str | None


def learn(place: Place, config: Path, job_id: str, answers: Answers, *, as_json: bool) -> None:
    meaning = answers.meaning or ("filed" if answers.reference else None)
    if answers.phrase and not meaning:
        raise UserError("Say with --means what those words mean.")
    with place.open() as backend:
        if meaning:
            taught = learning.teach(
                backend, config, job_id, meaning, phrase=answers.phrase, reference=answers.reference
            )
        else:
            lesson = learning.lesson(backend, config, job_id)
            if as_json or not questions.at_a_terminal():
                print_json(asdict(lesson)) if as_json else _print_lesson(lesson)
                return
            if not (answered := _ask_and_teach(backend, config, lesson)):
                return
            taught = answered
    if as_json:
        print_json(asdict(taught))
        return
    for line in _what_was_done(taught, config):
        say(line)
    if taught.rules or taught.removed:
        say(
            "Deploy the stack again, so that it has the rule."
            if place.stack
            else "The next run uses it. Restart any worker."
        )


def offer_lessons(backend: Backend, config: Path, job_ids: Iterable[str]) -> bool:
    """For a person at a terminal. True if a job was settled, so that the settings may have changed."""
    settled: set[str] = set()
    for job_id in learning.teachable(backend, job_ids):
        if job_id not in settled:
            if not (taught := _ask_and_teach(backend, config, learning.lesson(backend, config, job_id))):
                break
            settled.update(taught.settled)
            for line in _what_was_done(taught, config):
                note(line)
    return bool(settled)


def _reply_lines(lesson: Lesson) -> list[str]:
    led = f" and led to {lesson.led_to}" if lesson.led_to else ""
    said = [f"  | {line[:_WIDTH]}" for line in lesson.said[:_LINES_SHOWN]]
    more = [f"  and {counted(rest, 'more line')}"] if (rest := len(lesson.said) - len(said)) else []
    news = "This is new on the page:" if said else "Nothing is new on the page."
    return [f"The site answered the post of {lesson.job_id} with {lesson.status}{led}. {news}", *said, *more]


def _print_lesson(lesson: Lesson) -> None:
    for line in _reply_lines(lesson):
        say(line)
    for meaning, choices in lesson.meanings.items():
        if choices:
            say(f"{learning.MEANINGS[meaning]}. {choices[0].words}.")
            say(f"  {command_line('learn', lesson.job_id, '--means', meaning.replace('_', '-'))}")
    if values := list(dict.fromkeys(reference.value for reference in lesson.references))[:3]:
        say(f"If it is filed, add the site's reference for it, such as --reference {' or '.join(values)}")


def _ask_and_teach(backend: Backend, config: Path, lesson: Lesson) -> Taught | None:
    """None if the person leaves it open. No meaning is preselected."""
    for line in ["", *_reply_lines(lesson), ""]:
        note(line)
    while True:
        if not (meaning := _ask_for_the_meaning(lesson)):
            return None
        answers = _ask_for_the_rule(lesson, meaning)
        if meaning == "filed" and not lesson.receipt:
            answers["reference"] = _ask_for_the_reference(lesson)
        try:
            return learning.teach(backend, config, lesson.job_id, meaning, **answers)
        except UserError as error:
            note(str(error))


def _ask_for_the_meaning(lesson: Lesson) -> Meaning | None:
    meanings: list[Meaning | None] = [*lesson.meanings, None]
    captions = [learning.MEANINGS[one] if one else "I cannot tell yet: leave the job as it is" for one in meanings]
    return meanings[questions.choose("What does that mean", captions)]


def _ask_for_the_rule(lesson: Lesson, meaning: Meaning) -> dict[str, Any]:
    choices = lesson.meanings[meaning]
    if choices and not choices[0].rule:
        return {}
    if not choices:
        note("Nothing in the reply plainly shows that. If you are not sure, look at the site first.")
        return {"phrase": questions.ask("The reply's words that say so", "")}
    options = [*(choice.words for choice in choices), "When it has other words, which I will type"]
    chosen = questions.choose("How should the next such reply be known", options, default=0)
    return {"choice": chosen} if chosen < len(choices) else {"phrase": questions.ask("The reply's words that say so")}


def _ask_for_the_reference(lesson: Lesson) -> str | int | None:
    found = [f"{reference.value}, {reference.where}" for reference in lesson.references]
    chosen = questions.choose("Which is the site's reference", [*found, "Another, which I will type", "It gives none"])
    if chosen == len(found):
        return questions.ask("The reference, as the reply spells it")
    return chosen if chosen < len(found) else None


def _what_was_done(taught: Taught, config: Path) -> list[str]:
    lines = [f"Added to the target {taught.target} in {config}:"] if taught.rules else []
    lines += (f"  {key} = {rule}" for key, rule in taught.rules.items())
    if taught.removed:
        lines.append("Removed, since it read this reply as something else:")
        lines += (f"  {key} = {rule}" for key, rule in taught.removed.items())
        lines.append("Other jobs may have been judged by it. Compare the results since then with the site.")
    if taught.settled:
        lines.append(f"Settled {counted(len(taught.settled), 'job')} with such a reply.")
    if taught.receipt:
        lines.append(f"This job's receipt is {taught.receipt}.")
    return lines or ["Nothing had to change."]
