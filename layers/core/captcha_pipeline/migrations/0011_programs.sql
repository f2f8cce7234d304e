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

-- In the fields of a stored job, false meant "leave the name out". It can now be posted as a word, and null has that
-- meaning. The content hash is the same for both. This works on the text, since Postgres's JSON cannot hold \u0000.
WITH stored AS (
    SELECT job_id, substring(body FROM '^\{(?:"action":"(?:[^"\\]|\\.)*",)?"fields":\{(?:[^"}]|"(?:[^"\\]|\\.)*")*') AS head
    FROM captcha_bodies WHERE body LIKE '%":false%')
UPDATE captcha_bodies SET body = (
    SELECT string_agg(CASE part[1] WHEN 'false' THEN 'null' ELSE part[1] END, '' ORDER BY place)
    FROM regexp_matches(head, '"(?:[^"\\]|\\.)*"|false|.', 'g') WITH ORDINALITY AS parts (part, place)
) || substr(body, length(head) + 1)
FROM stored WHERE stored.job_id = captcha_bodies.job_id AND head IS NOT NULL;
