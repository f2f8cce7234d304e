-- What the runs of each scheduled check add up to. Rows are written under the admission lock.
CREATE TABLE captcha_checks (
    name text PRIMARY KEY,
    schedule text,  -- as a sweeper last saw it; null if the check was only run by hand
    covered_until timestamptz NOT NULL,  -- the scheduled time of its latest run
    status text NOT NULL CHECK (status IN ('new', 'up', 'down', 'stale')),
    since timestamptz NOT NULL,
    fresh_at timestamptz NOT NULL,
    failures integer NOT NULL CHECK (failures >= 0),
    failing_since timestamptz,
    notifies boolean NOT NULL DEFAULT false,  -- its sweeper has a notify_url, which a shell that runs it once may lack
    CONSTRAINT failures_have_a_start CHECK ((failures > 0) = (failing_since IS NOT NULL))
);

-- A run is a job. Its result is written here once, in the transaction that counts it toward the check's status.
CREATE TABLE captcha_check_runs (
    run_id text PRIMARY KEY REFERENCES captcha_jobs ON DELETE CASCADE,
    check_name text NOT NULL,
    started_at timestamptz NOT NULL,
    result text CHECK (result IN ('passed', 'failed', 'inconclusive')),
    reason text,
    detail text,
    step text,
    reported boolean NOT NULL DEFAULT false  -- its timings have become metrics
);
CREATE UNIQUE INDEX captcha_check_runs_one_at_a_time ON captcha_check_runs (check_name) WHERE result IS NULL;
CREATE INDEX captcha_check_runs_by_check ON captcha_check_runs (check_name, started_at) INCLUDE (result);
CREATE INDEX captcha_check_runs_age ON captcha_check_runs (started_at);

-- Changes that notify_url has yet to accept.
CREATE TABLE captcha_check_notices (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    check_name text NOT NULL,
    at timestamptz NOT NULL,
    change json NOT NULL,
    send_at timestamptz NOT NULL,
    attempts integer NOT NULL DEFAULT 0,
    error text
);
