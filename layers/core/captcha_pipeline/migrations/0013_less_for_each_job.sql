-- The queries that run under a shared lock. Planning them took longer than running them, and a function keeps its plans,
-- behind a pooler too. Those plans may be made while the tables are small, so each function forbids scans.

-- Starts are numbered, so that counting those in the window takes one look at the index, whatever the rate.
CREATE VIEW captcha_turns AS
SELECT target, has_backlog, last_start, rate_until, coalesce(starts + 1 - (
           SELECT number FROM captcha_starts WHERE target = turns.target AND counts_until > statement_timestamp()
           ORDER BY counts_until, number LIMIT 1), 0) AS in_window
FROM captcha_targets turns;

CREATE VIEW captcha_open_slots AS
SELECT slot_id, type, weight, standby, submitted_at, orphaned, expires_at
FROM captcha_tasks WHERE closed_at IS NULL AND expires_at > statement_timestamp();

CREATE TYPE captcha_waiter AS (
    seq bigint, job_id text, type text, target text, rank integer, awaits text, last_start timestamptz, in_window bigint,
    depth integer  -- for the head of a lane: how many targets were read at most
);

-- What admission needs to know besides the waiting jobs. A task is ending soon once it is `solve_age` old.
CREATE FUNCTION captcha_load(targets text[], all_types text[], solve_age interval) RETURNS json LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    RETURN json_build_object(
        'slots', ARRAY(
            SELECT to_json(slots) FROM (
                SELECT type, count(*) AS active, sum(weight) AS weight, count(*) FILTER (WHERE standby) AS standby,
                       count(*) FILTER (WHERE weight > 0 AND submitted_at IS NULL) AS unsubmitted,
                       count(*) FILTER (WHERE submitted_at <= statement_timestamp() - solve_age AND NOT orphaned)
                           AS ending_soon
                FROM captcha_open_slots GROUP BY type) slots),
        'gates', ARRAY(SELECT to_json(gate) FROM captcha_gates gate),
        'seats', ARRAY(SELECT account FROM captcha_seats WHERE until > statement_timestamp()),
        'turns', ARRAY(
            SELECT to_json(turns) FROM unnest(targets) name,
            LATERAL (SELECT target, last_start, in_window FROM captcha_turns WHERE target = name OFFSET 0) turns),
        'parked_types', ARRAY(
            SELECT name FROM unnest(all_types) name, LATERAL (
                SELECT FROM captcha_jobs WHERE awaits = 'turn' AND type = name ORDER BY type, target, seq LIMIT 1) one),
        'now', clock_timestamp());
END $$;

-- The jobs that go ahead of every lane: those whose wake is out, and the runs of checks.
CREATE FUNCTION captcha_called() RETURNS SETOF captcha_waiter LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off
AS $$
BEGIN
    RETURN QUERY
    SELECT job.*, last_start, in_window, NULL::integer FROM (
        (SELECT seq, job_id, type, target, rank, awaits FROM captcha_jobs WHERE awaits = 'wake' ORDER BY awaits, type)
        UNION ALL
        -- The inner query suits only its own index. Without OFFSET 0, the planner would as soon read the whole backlog.
        SELECT * FROM (
            SELECT seq, job_id, type, target, rank, awaits FROM captcha_jobs
            WHERE rank < 0 AND awaits IS NOT NULL OFFSET 0) run
        WHERE awaits = 'turn') job
    LEFT JOIN LATERAL (SELECT * FROM captcha_turns WHERE target = job.target OFFSET 0) turns ON true;
END $$;

-- Walks the targets in turn, and stops at the first few that no gate shuts. From each it takes only as many jobs as
-- could start, and two more. So the cost depends neither on the number of targets nor on their backlogs.
CREATE FUNCTION captcha_lane_heads(types text[], passed_over text[], threads integer, without_solves integer)
RETURNS SETOF captcha_waiter LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    shut text[];
    most integer;
BEGIN
    SELECT passed_over || ARRAY(SELECT key FROM captcha_gates WHERE until > statement_timestamp()),
           2 + greatest(0, threads - (SELECT coalesce(sum(weight), 0) FROM captcha_open_slots), (
               SELECT without_solves FROM captcha_jobs WHERE awaits = 'turn' AND type = 'none'
               ORDER BY type, target, seq LIMIT 1))
    INTO shut, most;
    IF 'pause' = ANY(shut) THEN
        RETURN;
    END IF;
    RETURN QUERY
    SELECT head.*, last_start, in_window, most FROM (
        SELECT * FROM captcha_turns turns
        WHERE has_backlog AND rate_until <= statement_timestamp()
            AND NOT shut && ARRAY['hold:' || target, 'pause:' || target, 'target:' || target, 'breaker:target:' || target]
            AND (SELECT true FROM unnest(types) name, LATERAL (
                     SELECT FROM captcha_jobs
                     WHERE awaits = 'turn' AND target = turns.target AND type = name AND rank >= 0
                     ORDER BY target, type, rank, seq LIMIT 1) one
                 WHERE 'breaker:solves:' || name || ':' || turns.target <> ALL(shut) LIMIT 1)
        ORDER BY last_start LIMIT most) turns,
    unnest(types) name, LATERAL (
        SELECT seq, job_id, type, target, rank, awaits FROM captcha_jobs
        WHERE awaits = 'turn' AND target = turns.target AND type = name AND rank >= 0
        ORDER BY target, type, rank, seq LIMIT most) head;
END $$;

-- Of these jobs, the first that waits in each lane.
CREATE FUNCTION captcha_heads_among(job_ids text[]) RETURNS SETOF captcha_waiter LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    RETURN QUERY
    SELECT job.*, last_start, in_window, NULL::integer FROM (
        SELECT DISTINCT ON (target, type) one.* FROM unnest(job_ids) id,
        LATERAL (SELECT seq, job_id, type, target, rank, awaits FROM captcha_jobs WHERE job_id = id OFFSET 0) one
        WHERE awaits IN ('turn', 'wake') ORDER BY target, type, rank, seq) job
    LEFT JOIN LATERAL (SELECT * FROM captcha_turns WHERE target = job.target OFFSET 0) turns ON true;
END $$;

-- A job's row, or NULL. The lock is what guards a write by state and fence.
CREATE FUNCTION captcha_lock_job(id text) RETURNS json LANGUAGE plpgsql
SET enable_seqscan = off
AS $$
BEGIN
    RETURN (SELECT to_json(job) FROM captcha_jobs job WHERE job_id = id FOR NO KEY UPDATE);
END $$;

-- A start at a target. With `fills_window`, the target is passed over until its oldest start stops counting.
CREATE FUNCTION captcha_count_start(name text, at timestamptz, until timestamptz, fills_window boolean)
RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    WITH turn AS (
        INSERT INTO captcha_targets AS turns (target, last_start, starts) VALUES (name, at, 1)
        ON CONFLICT (target) DO UPDATE SET last_start = at, starts = turns.starts + 1
        RETURNING starts)
    INSERT INTO captcha_starts
    SELECT name, greatest(until, (
        SELECT counts_until FROM captcha_starts WHERE target = name ORDER BY counts_until DESC LIMIT 1)), starts
    FROM turn;
    IF fills_window THEN
        UPDATE captcha_targets SET rate_until = (
            SELECT counts_until FROM captcha_starts WHERE target = name AND counts_until > at
            ORDER BY counts_until LIMIT 1)
        WHERE target = name;
    END IF;
END $$;

-- Records the intent to submit, unless something stands in the way. It needs no word from the client before its commit,
-- so its lock is held for no round trip.
CREATE FUNCTION captcha_begin_submit(
    slot text, gate_keys text[], threads integer, burst integer, burst_time interval, submit_time interval,
    lifetime interval, OUT obstacle text, OUT seconds double precision, OUT reason text, OUT detail text)
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    mine captcha_tasks;
    at timestamptz;
BEGIN
    PERFORM pg_advisory_xact_lock(x'6361707400000004'::bigint);
    at := clock_timestamp();
    -- Admission must never see a slot as ended that is being prolonged here, so one that is about to end is refused.
    SELECT * INTO mine FROM captcha_tasks WHERE slot_id = slot;
    IF NOT FOUND OR mine.closed_at IS NOT NULL OR mine.expires_at <= at + submit_time THEN
        obstacle := 'slot_ended';
        RETURN;
    END IF;
    SELECT 'gate', gate.reason, gate.detail INTO obstacle, reason, detail FROM captcha_gates gate
    WHERE key = ANY(gate_keys) AND until > at ORDER BY array_position(gate_keys, key) LIMIT 1;
    IF FOUND THEN
        RETURN;
    END IF;
    -- A job on standby also leaves room for any heavier job that has stood by for longer.
    IF mine.standby AND threads < mine.weight + (
        SELECT coalesce(sum(weight), 0) FROM captcha_open_slots
        WHERE NOT standby OR (weight > mine.weight AND expires_at < mine.expires_at))
    THEN
        obstacle := 'plan_full';
        RETURN;
    END IF;
    SELECT 'rate', extract(epoch FROM submitted_at + burst_time - at) INTO obstacle, seconds FROM captcha_tasks
    WHERE submitted_at > at - burst_time AND slot_id <> slot ORDER BY submitted_at DESC OFFSET burst - 1 LIMIT 1;
    IF NOT FOUND THEN
        UPDATE captcha_tasks SET standby = false, submitted_at = at, expires_at = at + submit_time + lifetime
        WHERE slot_id = slot;
    END IF;
END $$;

-- How many jobs have succeeded, so that `status` need not count them all. Each change adds a row, and so waits for no
-- other. The sweeper adds the rows up.
CREATE TABLE captcha_successes (
    type text NOT NULL,
    target text NOT NULL,
    jobs bigint NOT NULL,
    latest timestamptz
);
INSERT INTO captcha_successes SELECT type, target, count(*), max(changed_at) FROM captcha_jobs
WHERE state = 'succeeded' AND check_name IS NULL GROUP BY type, target;

CREATE FUNCTION captcha_count_success() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.state = 'succeeded' THEN
        INSERT INTO captcha_successes VALUES (NEW.type, NEW.target, 1, NEW.changed_at);
    ELSE
        INSERT INTO captcha_successes VALUES (OLD.type, OLD.target, -1, NULL);
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER captcha_success_changed AFTER UPDATE OF state ON captcha_jobs FOR EACH ROW
    WHEN ((NEW.state = 'succeeded') <> (OLD.state = 'succeeded') AND NEW.check_name IS NULL)
    EXECUTE FUNCTION captcha_count_success();

-- The runs of checks leave this index as they end, so that counting jobs does not slow down with them.
DROP INDEX captcha_jobs_not_succeeded;
CREATE INDEX captcha_jobs_not_succeeded ON captcha_jobs (state, seq)
    WHERE state <> 'succeeded' AND (check_name IS NULL OR state IN ('waiting', 'solving', 'posting'));
