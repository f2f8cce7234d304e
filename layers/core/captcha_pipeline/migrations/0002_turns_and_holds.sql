-- Only additions, so that workers of the release before keep running while a deploy is under way.

ALTER TABLE captcha_jobs
    ADD rank integer NOT NULL DEFAULT 0,  -- orders a target's backlog ahead of seq: -1 for a check, above 0 after a probe
    ADD check_name text,
    ADD metadata text,  -- JSON
    ADD page_seconds double precision,
    ADD solve_seconds double precision,
    ADD post_seconds double precision;
CREATE INDEX captcha_jobs_backlog ON captcha_jobs (target, type, rank, seq) WHERE awaits = 'turn';
CREATE INDEX captcha_jobs_check_runs_waiting ON captcha_jobs (seq) WHERE rank < 0 AND awaits IS NOT NULL;

-- The site's words may echo field values, so they stand beside those and go with them.
ALTER TABLE captcha_bodies ADD site_message text, ADD suggested_rule text;

ALTER TABLE captcha_rejections ADD metadata text;

ALTER TABLE captcha_tasks
    ADD job_id text,
    ADD standby boolean NOT NULL DEFAULT false,  -- its page is loading ahead; it has no share of the plan yet
    DROP CONSTRAINT captcha_tasks_weight_check,
    ADD CONSTRAINT captcha_tasks_weight_check CHECK (weight >= 0);  -- 0: a form with no CAPTCHA

ALTER TABLE captcha_gates ADD failed_probes integer NOT NULL DEFAULT 0;

CREATE TABLE captcha_targets (
    target text PRIMARY KEY,
    has_backlog boolean NOT NULL DEFAULT false,
    last_start timestamptz NOT NULL DEFAULT '1970-01-01Z',  -- the target that has waited longest goes next
    starts bigint NOT NULL DEFAULT 0,
    rate_until timestamptz NOT NULL DEFAULT '1970-01-01Z',  -- its max_per_minute is used up until then
    misses integer NOT NULL DEFAULT 0,  -- jobs in a row
    throttles integer NOT NULL DEFAULT 0  -- posts in a row that were answered 429
);
CREATE INDEX captcha_targets_in_turn ON captcha_targets (last_start) WHERE has_backlog;
INSERT INTO captcha_targets (target, has_backlog) SELECT DISTINCT target, true FROM captcha_jobs WHERE awaits = 'turn';

-- Each start, for as long as it counts toward its target's rate.
CREATE TABLE captcha_starts (
    target text NOT NULL,
    counts_until timestamptz NOT NULL,
    number bigint NOT NULL,
    PRIMARY KEY (target, counts_until, number)
);

-- A trigger keeps has_backlog true to the jobs, whichever release parks them. All who do hold the admission lock.
CREATE FUNCTION captcha_follow_backlog() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off  -- its plans are cached, perhaps while the tables are small
AS $$
BEGIN
    IF NEW.awaits = 'turn' AND NOT EXISTS (SELECT FROM captcha_targets WHERE target = NEW.target AND has_backlog) THEN
        INSERT INTO captcha_targets (target, has_backlog) VALUES (NEW.target, true)
        ON CONFLICT (target) DO UPDATE SET has_backlog = true;
    END IF;
    IF OLD.awaits = 'turn' AND NOT EXISTS (
        SELECT FROM (SELECT FROM captcha_jobs WHERE awaits = 'turn' AND target = OLD.target
                     ORDER BY target, type, rank, seq LIMIT 1) head
    ) THEN
        UPDATE captcha_targets SET has_backlog = false WHERE target = OLD.target AND has_backlog;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER captcha_job_parked AFTER INSERT ON captcha_jobs
    FOR EACH ROW WHEN (NEW.awaits = 'turn') EXECUTE FUNCTION captcha_follow_backlog();
CREATE TRIGGER captcha_job_moved AFTER UPDATE OF awaits, target ON captcha_jobs
    FOR EACH ROW WHEN (NEW.awaits = 'turn' OR OLD.awaits = 'turn') EXECUTE FUNCTION captcha_follow_backlog();
