-- Every transaction starts with this call. Behind a pooler, a session's settings would be lost, or reach other clients.
-- It returns whether a later release has upgraded the database, and refuses to go on then unless `may_be_newer`.
CREATE FUNCTION captcha_begin(known_migrations integer, may_be_newer boolean) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'on', true),  -- a lost `posting` commit would allow a second post
            set_config('idle_in_transaction_session_timeout', '5s', true),  -- a frozen worker must not keep its locks
            set_config('statement_timeout', '30s', true),
            set_config('lock_timeout', '30s', true),
            set_config('jit', 'off', true);
    -- An upgrade locks this table, so it comes wholly before a transaction or wholly after it.
    IF (SELECT count(*) FROM captcha_migrations) <= known_migrations THEN
        RETURN false;
    ELSIF may_be_newer THEN
        RETURN true;
    END IF;
    RAISE EXCEPTION USING ERRCODE = 'CP001', MESSAGE = 'captcha-pipeline is older than this database',
        DETAIL = (SELECT max(name) FROM captcha_migrations);
END $$;

-- Who is at a target that has max_concurrent. A seat outlasts a job that is cancelled while its worker is at the site.
CREATE TABLE captcha_seats (
    holder text PRIMARY KEY,
    account text NOT NULL,  -- targets that sign in as the same user of one site share their seats
    until timestamptz NOT NULL,
    is_waiting boolean NOT NULL DEFAULT false  -- something other than a job has asked for the next free seat
);

ALTER TABLE captcha_jobs
    ADD first_look text CHECK (first_look IN ('absent', 'found', 'overruled')),
    ADD lookup_key text,  -- a digest of its lookup's address: a record that two jobs could have made settles neither
    ADD doubt_waived boolean NOT NULL DEFAULT false;
CREATE INDEX captcha_jobs_by_lookup_key ON captcha_jobs (lookup_key) WHERE lookup_key IS NOT NULL;

-- The cause of a hold decides what may lift it.
ALTER TABLE captcha_gates ADD cause text;
UPDATE captcha_gates SET cause = CASE
        WHEN starts_with(detail, 'sign-in: ') THEN 'sign_in'
        WHEN detail ~ '^\S+/robots.txt turns ' THEN 'robots_txt'
        WHEN detail ~ '^(a post|\d+ posts in a row) got the answer 429' THEN 'rate'
        WHEN detail <> 'paused by an operator' THEN 'jobs'
    END
WHERE starts_with(key, 'hold:');

-- What people and lookups decided about jobs. Like a job's row, it is kept for good.
CREATE TABLE captcha_decisions (
    job_id text NOT NULL,
    request_id text NOT NULL,  -- so that a transaction that is repeated decides nothing twice
    at timestamptz NOT NULL,
    decision text NOT NULL,
    decided_by text,
    note text,
    receipt text,
    replaced_receipt text,
    PRIMARY KEY (job_id, request_id)
);

-- A failed job can now be retried for as long as its history is kept.
UPDATE captcha_bodies body SET drop_at = job.changed_at + interval '90 days' FROM captcha_jobs job
WHERE job.job_id = body.job_id AND job.state = 'failed' AND job.check_name IS NULL AND body.drop_at IS NOT NULL;

-- A field's false used to mean "leave it out", as null does, and both were stored as false. It can now be a value, so
-- stored jobs get null, which has the same hash. They are rewritten as text: Postgres reads no JSON that holds a NUL.
UPDATE captcha_bodies SET body = (
    SELECT string_agg(CASE WHEN token[1] = 'false' THEN 'null' ELSE token[1] END, '' ORDER BY place)
    FROM regexp_matches(head, '"(?:[^"\\]|\\.)*"|false|.', 'g') WITH ORDINALITY tokens (token, place)
) || substr(body, length(head) + 1)
FROM (
    SELECT job_id AS id,
           substring(body FROM '^\{(?:"action":"(?:[^"\\]|\\.)*",)?"fields":\{(?:[^"}]|"(?:[^"\\]|\\.)*")*\}')
               AS head
    FROM captcha_bodies WHERE strpos(body, '":false') > 0) through_fields
WHERE job_id = id AND head IS NOT NULL;
