"""A portal that keeps one draft for the account, and trusts that each step belongs to it."""

from tests.portals.portal import SimulatedPortal


class OneDraftPortal(SimulatedPortal):
    """Two jobs at once get one filing with the values of both."""

    _account = None

    def job(self, job_id, **keys):
        notes = {f"note{step}": f"part {step} of {job_id}" for step in range(2, self.steps + 1)}
        return super().job(job_id, **{"fields": {"reference": f"ref-{job_id}", **notes}} | keys)

    def wrong_filings(self):
        """The ids of the jobs whose last post filed other values than theirs."""
        return {one.job_id for one in self.filings() if one.fields != self.job(one.job_id)["fields"]}

    def _new_session(self, user=None):
        session, cookie = super()._new_session(user)
        if user:
            session = self._sessions[self.session_ids[-1]] = self._account = self._account or session
        return session, cookie

    def _reason_to_refuse(self, request, session):
        if session.draft:
            session.draft.job_id, session.draft.steps_done = request.job_id, int(request.value("step")) - 1
        return super()._reason_to_refuse(request, session)
