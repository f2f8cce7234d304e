-- A rejected message is an event of its own kind, so a job's latest "Job ended" is always its state.
CREATE OR REPLACE FUNCTION captcha_report_rejection() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO captcha_events (event_id, kind, at, metadata, detail)
    VALUES (captcha_next_event_id(), 'Message rejected', NEW.at, NEW.metadata, json_build_object(
        'message_id', NEW.message_id, 'job_id', NEW.job_id, 'reason', NEW.reason, 'detail', NEW.detail));
    RETURN NULL;
END $$;

UPDATE captcha_events event
SET kind = 'Message rejected', detail = json_build_object(
    'message_id', event.detail->'message_id', 'job_id', event.detail->'job_id', 'reason', event.detail->'reason',
    'detail', coalesce((SELECT detail FROM captcha_rejections WHERE message_id = event.detail->>'message_id'), ''))
WHERE kind = 'Job ended' AND event.detail->>'state' = 'rejected';

-- Dead letters that a person deleted.
CREATE TABLE captcha_discards (
    message_id text PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    job_id text,
    reason text NOT NULL,
    discarded_by text NOT NULL
);
CREATE INDEX captcha_discards_age ON captcha_discards (at);

-- Each time a stack found this database behind an event that it had seen, and paused.
CREATE TABLE captcha_restores (
    seen_event_id bigint PRIMARY KEY,
    found_event_id bigint NOT NULL,
    at timestamptz NOT NULL DEFAULT clock_timestamp()
);

-- A stack's latest comparison of this database with the event that it had seen. `incarnation` names the server's run and
-- the table's file, so the row does not hold for a copy.
CREATE TABLE captcha_restore_checks (
    host text PRIMARY KEY,
    incarnation text NOT NULL,
    seen_event_id bigint NOT NULL,
    at timestamptz NOT NULL
);
