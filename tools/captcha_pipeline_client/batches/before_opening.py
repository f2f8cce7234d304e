"""What can stop a run before a state folder is made for it."""

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.config import Settings, settings_path
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_client.batches import filing_index
from captcha_pipeline_client.batches.reading import read_rows
from captcha_pipeline_client.batches.state_folder import announce_state
from captcha_pipeline_client.sheets import JobFile
from captcha_pipeline_hosts.local.resources import api_key
from captcha_pipeline_hosts.local.state import DEFAULT_STATE


def check_before_opening(jobs: JobFile, place: Place, settings: Settings) -> None:
    """Raises UserError. An empty state folder that a stopped run left behind would only mislead the next."""
    is_new_by_default = not (place.database_url or place.state or DEFAULT_STATE.exists())
    if is_new_by_default and (stops := filing_index.stops(place, read_rows(jobs, settings).origins)):
        raise UserError("\n".join([*map(str, stops), "Nothing was filed."]))
    if place.database_url is None:
        announce_state(place.state, beside=[jobs.path, settings_path(place.config)])
    api_key(settings.with_defaults(job).type for job in jobs)
