"""Fills a migrated database with a long past, by SQL: checks with their runs and incidents, or a great many jobs."""

import psycopg

from captcha_pipeline.base.urls import Url

_JOB_COLUMNS = """job_id, content_hash, replaced_hashes, type, target, authorization_basis, state, reason, detail,
                  attempts, fence, generation, seen, in_doubt, opened_at, changed_at, http_status"""
# Each check has an outage of four runs in about a thousand, and one run in 300 meets trouble at the provider.
_RUNS = """
    CREATE TEMPORARY TABLE made AS
    SELECT *, CASE result WHEN 'passed' THEN 'accepted' WHEN 'failed' THEN 'page_error' ELSE 'unsolvable' END AS reason,
           CASE result WHEN 'failed' THEN 'the page answered 502' ELSE '' END AS detail
    FROM (SELECT 'check-' || name || '-' || n AS run_id, name, target, site, step, n, phase, now() - n * step AS at,
                 CASE WHEN phase < 4 AND n > 4 THEN 'failed'
                      WHEN phase %% 300 = 9 THEN 'inconclusive' ELSE 'passed' END AS result,
                 0.1 + random() / 5 AS page_seconds, 0.3 + random() / 2 AS post_seconds
          FROM unnest(%s::text[], %s::text[], %s::text[], %s::interval[])
                   WITH ORDINALITY one(name, target, site, step, place),
               generate_series(1, (%s * 86400 / extract(epoch FROM step))::int - 1) n,
               LATERAL (SELECT (n + place * 97) %% 997 AS phase) outage) run
    ORDER BY at"""
_FROM_RUNS = f"""
    INSERT INTO captcha_jobs ({_JOB_COLUMNS}, check_name, rank, page_seconds, solve_seconds, post_seconds)
    SELECT run_id, md5(run_id), '{{}}', 'recaptcha_v2', target, 'Ours',
           CASE result WHEN 'passed' THEN 'succeeded' ELSE 'failed' END, reason, detail,
           1, 1, 0, '{{}}', false, at, at + interval '25 s', 200, name, -1, page_seconds, 24, post_seconds FROM made;
    INSERT INTO captcha_check_runs (run_id, check_name, started_at, result, reason, detail, step, reported,
                                    page_seconds, post_seconds)
    SELECT run_id, name, at, result, reason, detail, CASE result WHEN 'failed' THEN 'page' END, true,
           page_seconds, post_seconds FROM made;
    INSERT INTO captcha_check_totals
    SELECT span, to_timestamp(floor(extract(epoch FROM at) / span) * span), name,
           count(*) FILTER (WHERE result = 'passed'), count(*) FILTER (WHERE result = 'failed'),
           count(*) FILTER (WHERE result = 'inconclusive'), count(*), sum(page_seconds), count(*), sum(post_seconds)
    FROM made, unnest(ARRAY[3600, 86400]) span GROUP BY 1, 2, 3 ORDER BY 2;
    INSERT INTO captcha_incidents (blame, site, fault, since, announce_by, announced_at, leader, closed_at)
    SELECT 'site', site, 'outage', at, at + step, at + step, name, at + 4 * step FROM made WHERE phase = 3 AND n > 8;
    INSERT INTO captcha_incident_checks
    SELECT incident_id, leader, json_build_object('name', leader, 'status', 'down', 'previous', 'up', 'since', since,
           'step', 'page', 'reason', 'page_error', 'detail', 'the page answered 502'), closed_at, 'passed'
    FROM captcha_incidents ON CONFLICT DO NOTHING"""
_CHECK = """
    INSERT INTO captcha_checks (name, schedule, target, covered_until, status, since, fresh_at, failures,
                                passed_at, stale_at)
    VALUES (%s, %s, %s, now(), 'up', now() - interval '1 day', now(), 0, now(), now() + 3 * %s)"""
_JOBS = f"""
    INSERT INTO captcha_jobs ({_JOB_COLUMNS}, content_digest)
    SELECT 'old-' || n, md5(n::text), '{{}}', 'recaptcha_v2',
           (%(targets)s::text[])[1 + n %% cardinality(%(targets)s::text[])],
           'Ours', state, reason, '', 1, 1, 1, '{{}}', state = 'unknown', at, at + interval '30 s', 200, md5(n || '.')
    FROM generate_series(1, %(count)s) n, LATERAL (
        SELECT now() - interval '1 min' - interval '90 days' * (1 - n::float / %(count)s) AS at,
               CASE WHEN n %% 4999 = 0 THEN 'unknown' WHEN n %% 199 = 0 THEN 'failed' ELSE 'succeeded' END AS state,
               CASE WHEN n %% 4999 = 0 THEN 'post_unconfirmed'
                    WHEN n %% 199 = 0 THEN 'post_refused' ELSE 'accepted' END AS reason
    ) job;
    INSERT INTO captcha_results (job_id, http_status, completed_at, target, type, authorization_basis, attempts, reason)
    SELECT job_id, 200, changed_at, target, type, 'Ours', 1, reason FROM captcha_jobs
    WHERE state = 'succeeded' AND starts_with(job_id, 'old-');
    INSERT INTO captcha_successes SELECT type, target, count(*), max(changed_at) FROM captcha_jobs
    WHERE state = 'succeeded' AND starts_with(job_id, 'old-') GROUP BY type, target"""


def fill_checks(conninfo, settings, days=90):
    """Each declared check is up, and has run on its interval for that many days. With 0 it has no history."""
    checks = settings.checks
    targets = [settings.target_name(Url.parse(check.pageurl)) for check in checks.values()]
    sites, intervals = [check.site for check in checks.values()], [check.interval for check in checks.values()]
    with _connect(conninfo) as connection:
        connection.execute(_RUNS, [list(checks), targets, sites, intervals, days])
        connection.execute(_FROM_RUNS)
        for (name, check), target in zip(checks.items(), targets, strict=True):
            connection.execute(_CHECK, [name, check.schedule, target, check.interval])
        connection.execute("VACUUM ANALYZE")


def fill_jobs(conninfo, count, targets):
    """Ended jobs, spread over 90 days. About one in 200 has failed, and one in 5,000 is unknown."""
    with _connect(conninfo) as connection:
        connection.execute(_JOBS, {"count": count, "targets": list(targets)})
        connection.execute("VACUUM ANALYZE")


def _connect(conninfo):
    return psycopg.connect(conninfo, autocommit=True, cursor_factory=psycopg.ClientCursor)
