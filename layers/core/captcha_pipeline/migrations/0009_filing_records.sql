-- What each job's last post was, less its values. It is written before the post, so that it outlives a lost worker.
CREATE TABLE captcha_filings (
    job_id text PRIMARY KEY,
    content_hash text NOT NULL,  -- a job that is corrected afterwards is no longer what was posted
    posted_at timestamptz NOT NULL,
    page text NOT NULL,
    account text,
    files json,  -- each one's label, name, size and SHA-256
    password_keys json  -- those of the job's fields that went into a password box
);

-- Only for a target with record_days. Values stand here alone, so that no error about another row can quote them.
CREATE TABLE captcha_kept_values (
    job_id text PRIMARY KEY,
    target text NOT NULL,
    drop_at timestamptz NOT NULL,
    sent_values text NOT NULL,  -- JSON
    digests text NOT NULL,  -- JSON: one for each key of the job, to tell which of them an edited row has changed
    reply text,  -- JSON
    tried_rule text  -- the last receipt rule that was tried on the reply; NULL if the job needs no receipt from it
);
CREATE INDEX captcha_kept_values_drop ON captcha_kept_values (drop_at);
CREATE INDEX captcha_kept_values_lacking ON captcha_kept_values (target, tried_rule) WHERE tried_rule IS NOT NULL;

-- A reply that no rule explained, to learn a rule from. It may echo field values, so it goes when they go.
ALTER TABLE captcha_bodies ADD reply text;
