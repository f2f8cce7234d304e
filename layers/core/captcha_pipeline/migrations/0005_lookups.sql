-- The looks at each unknown job's lookup page. A row is made at the first, and goes once the job is no longer unknown.
CREATE TABLE captcha_lookups (
    job_id text PRIMARY KEY,
    fence integer NOT NULL,  -- the job's, so that the looks start over if it is posted again
    looks integer NOT NULL,
    looked_at timestamptz NOT NULL,
    next_at timestamptz,  -- NULL after the last
    finding text NOT NULL
);
