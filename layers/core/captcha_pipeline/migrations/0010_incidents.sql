-- An operator's pause of a target gets a gate of its own, so that it can end without lifting a hold.
UPDATE captcha_gates SET key = 'pause:' || substr(key, length('hold:') + 1), reason = 'paused'
WHERE starts_with(key, 'hold:') AND detail = 'paused by an operator';

CREATE OR REPLACE VIEW captcha_outcomes AS
SELECT job.job_id, job.state, coalesce(hold.reason, job.reason) AS reason, coalesce(hold.detail, job.detail) AS detail,
       nullif(job.target, '') AS target, job.type, job.attempts, job.http_status, job.final_url, result.receipt,
       job.metadata::json AS metadata, job.opened_at, job.changed_at
FROM captcha_jobs job
    LEFT JOIN captcha_results result USING (job_id)
    -- A job that was waiting before its target was held or paused still has its earlier reason.
    LEFT JOIN LATERAL (
        SELECT reason, detail FROM captcha_gates
        WHERE job.state = 'waiting' AND key IN ('hold:' || job.target, 'pause:' || job.target) AND until > now()
        ORDER BY key LIMIT 1) hold ON true
WHERE job.check_name IS NULL;

-- The end of each target's latest maintenance. A window pauses its target once, so `resume` can cut it short.
CREATE TABLE captcha_maintenance (target text PRIMARY KEY, until timestamptz NOT NULL);

-- One row: when a sweeper last set out to fetch heartbeat_url.
CREATE TABLE captcha_heartbeat (at timestamptz NOT NULL);
INSERT INTO captcha_heartbeat VALUES ('1970-01-01Z');

-- With these, `status` needs neither the settings nor the runs.
ALTER TABLE captcha_checks
    ADD target text,
    ADD bad_token boolean NOT NULL DEFAULT false,
    ADD passed_at timestamptz,
    ADD stale_at timestamptz,
    ADD paused_since timestamptz;

ALTER TABLE captcha_check_runs
    ADD paused boolean NOT NULL DEFAULT false,  -- it ran during a pause, and counts toward nothing
    ADD finding json,  -- its worker's, where the job's own end is not the result
    ADD page_seconds real,  -- copies of the job's, so that a chart needs no join
    ADD post_seconds real;
UPDATE captcha_check_runs SET page_seconds = job.page_seconds, post_seconds = job.post_seconds
FROM captcha_jobs job WHERE job.job_id = run_id AND result IS NOT NULL;
UPDATE captcha_checks SET passed_at = (
    SELECT max(started_at) FROM captcha_check_runs WHERE check_name = name AND result = 'passed');

-- The runs of each hour and each day, added up as they are settled, under the admission lock.
CREATE TABLE captcha_check_totals (
    span integer NOT NULL CHECK (span IN (3600, 86400)),  -- seconds
    started_at timestamptz NOT NULL,
    check_name text NOT NULL,
    passed integer NOT NULL,
    failed integer NOT NULL,
    inconclusive integer NOT NULL,
    pages integer NOT NULL,
    page_seconds double precision NOT NULL,  -- the sum over those pages
    posts integer NOT NULL,
    post_seconds double precision NOT NULL,
    UNIQUE (span, started_at, check_name) DEFERRABLE
);
INSERT INTO captcha_check_totals
SELECT span, to_timestamp(floor(extract(epoch FROM started_at) / span) * span), check_name,
       count(*) FILTER (WHERE result = 'passed'), count(*) FILTER (WHERE result = 'failed'),
       count(*) FILTER (WHERE result = 'inconclusive'),
       count(page_seconds), coalesce(sum(page_seconds), 0), count(post_seconds), coalesce(sum(post_seconds), 0)
FROM captcha_check_runs, unnest(ARRAY[3600, 86400]) span WHERE result IS NOT NULL GROUP BY 1, 2, 3;

-- Changes with one cause. Rows are written under the admission lock.
CREATE TABLE captcha_incidents (
    incident_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    blame text NOT NULL,
    site text NOT NULL,
    fault text NOT NULL,
    since timestamptz NOT NULL,
    announce_by timestamptz NOT NULL,
    announced_at timestamptz,  -- its opening notice was queued
    leader text,  -- the check whose alarm rings for it on AWS
    closed_at timestamptz,
    CONSTRAINT it_opens_before_it_closes CHECK (closed_at IS NULL OR announced_at IS NOT NULL)
);
CREATE INDEX captcha_incidents_end ON captcha_incidents (closed_at);

CREATE TABLE captcha_incident_checks (
    incident_id bigint NOT NULL REFERENCES captcha_incidents ON DELETE CASCADE,
    name text NOT NULL,
    change json NOT NULL,  -- with which it joined, as in a `Check changed` event
    ended_at timestamptz,
    outcome text CHECK (outcome IN ('passed', 'failed', 'inconclusive', 'removed')),
    PRIMARY KEY (incident_id, name),
    CONSTRAINT an_end_has_an_outcome CHECK ((ended_at IS NULL) = (outcome IS NULL))
);
CREATE INDEX captcha_incident_checks_open ON captcha_incident_checks (name) WHERE ended_at IS NULL;

-- A check that is down or stale now has had its opening notice, and is still owed the closing one.
INSERT INTO captcha_incidents (blame, site, fault, since, announce_by, announced_at, leader)
SELECT CASE status WHEN 'down' THEN 'site' ELSE 'worker' END, '', name, since, since, since, name
FROM captcha_checks WHERE status IN ('down', 'stale');
INSERT INTO captcha_incident_checks (incident_id, name, change)
SELECT incident_id, name, json_build_object('name', name, 'status', status, 'previous', 'up', 'since', checks.since)
FROM captcha_incidents JOIN captcha_checks checks ON name = leader;

-- A notice is now stored with its text. Those with one subject, an incident, are sent in order.
ALTER TABLE captcha_check_notices RENAME check_name TO subject;
UPDATE captcha_check_notices SET change = (change::jsonb || jsonb_build_object(
    'text', format('Check `%s` is %s, since %s.', subject, change ->> 'status', change ->> 'since')))::json;
