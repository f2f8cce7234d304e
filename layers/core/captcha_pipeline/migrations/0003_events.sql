-- The outbox. Triggers fill it, so that an end has its event whichever release recorded it.

CREATE SEQUENCE captcha_event_ids;

-- The lock is held until the commit is visible, so ids appear in order, and a reader never steps over one that is still
-- to come. Call it only from a deferred trigger: the lock is then the transaction's last, and no client can keep it.
CREATE FUNCTION captcha_next_event_id() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(x'6361707400000003'::bigint);
    RETURN nextval('captcha_event_ids');
END $$;

CREATE TABLE captcha_events (
    event_id bigint PRIMARY KEY DEFAULT -nextval('captcha_event_ids'),  -- below 0 until the commit numbers it
    kind text NOT NULL,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    detail json NOT NULL,
    metadata text,  -- the sender's JSON, never parsed here: no content may fail a job's commit
    publish_at timestamptz DEFAULT clock_timestamp()  -- the next try; NULL once a bus has taken it
);
CREATE INDEX captcha_events_unpublished ON captcha_events (publish_at) WHERE publish_at IS NOT NULL;

-- One row. It lets a reader learn that it has been away too long.
CREATE TABLE captcha_events_pruned (through bigint NOT NULL);
INSERT INTO captcha_events_pruned VALUES (0);

CREATE FUNCTION captcha_number_event() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off  -- its plan is cached, perhaps while the table is small
AS $$
BEGIN
    UPDATE captcha_events SET event_id = captcha_next_event_id() WHERE event_id = NEW.event_id;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER captcha_event_added AFTER INSERT ON captcha_events DEFERRABLE INITIALLY DEFERRED
    FOR EACH ROW WHEN (NEW.event_id < 0) EXECUTE FUNCTION captcha_number_event();

CREATE FUNCTION captcha_report_end() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off
AS $$
BEGIN
    INSERT INTO captcha_events (event_id, kind, at, metadata, detail)
    SELECT captcha_next_event_id(), 'Job ended', NEW.at, job.metadata, json_build_object(
        'job_id', NEW.job_id, 'state', NEW.state, 'reason', NEW.reason, 'target', nullif(job.target, ''),
        'attempts', NEW.attempts, 'receipt', (SELECT receipt FROM captcha_results WHERE job_id = NEW.job_id),
        'message_id', NULL)
    FROM captcha_jobs job WHERE job.job_id = NEW.job_id AND job.check_name IS NULL;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER captcha_job_ended AFTER INSERT ON captcha_history DEFERRABLE INITIALLY DEFERRED
    FOR EACH ROW WHEN (NEW.state IN ('succeeded', 'failed', 'unknown', 'cancelled'))
    EXECUTE FUNCTION captcha_report_end();

CREATE FUNCTION captcha_report_rejection() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO captcha_events (event_id, kind, at, metadata, detail)
    VALUES (captcha_next_event_id(), 'Job ended', NEW.at, NEW.metadata, json_build_object(
        'job_id', NEW.job_id, 'state', 'rejected', 'reason', NEW.reason, 'target', NULL,
        'attempts', 0, 'receipt', NULL, 'message_id', NEW.message_id));
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER captcha_message_rejected AFTER INSERT ON captcha_rejections DEFERRABLE INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION captcha_report_rejection();

-- For users to query, like captcha_results.
CREATE VIEW captcha_outcomes AS
SELECT job.job_id, job.state, coalesce(hold.reason, job.reason) AS reason, coalesce(hold.detail, job.detail) AS detail,
       nullif(job.target, '') AS target, job.type, job.attempts, job.http_status, job.final_url, result.receipt,
       job.metadata::json AS metadata, job.opened_at, job.changed_at
FROM captcha_jobs job
    LEFT JOIN captcha_results result USING (job_id)
    -- A job that was waiting before its target was held still has its earlier reason.
    LEFT JOIN captcha_gates hold ON job.state = 'waiting' AND hold.key = 'hold:' || job.target
WHERE job.check_name IS NULL;
