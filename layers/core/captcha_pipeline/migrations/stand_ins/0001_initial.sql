-- Shows a database whose last migration is this file's namesake as it would be after the rest, to commands that only
-- read. Temporary objects come first in the search path, and go when the transaction is rolled back.

CREATE TEMP VIEW captcha_jobs AS
SELECT *, 0 AS rank, NULL::text AS check_name, NULL::text AS metadata,
       NULL::float AS page_seconds, NULL::float AS solve_seconds, NULL::float AS post_seconds
FROM captcha_jobs;
CREATE TEMP VIEW captcha_bodies AS SELECT *, NULL::text AS site_message, NULL::text AS suggested_rule FROM captcha_bodies;
CREATE TEMP VIEW captcha_rejections AS SELECT *, NULL::text AS metadata FROM captcha_rejections;
CREATE TEMP VIEW captcha_tasks AS SELECT *, NULL::text AS job_id, false AS standby FROM captcha_tasks;
CREATE TEMP VIEW captcha_gates AS SELECT *, 0 AS failed_probes FROM captcha_gates;
CREATE TEMP VIEW captcha_events_pruned AS SELECT 0::bigint AS through;

CREATE TEMP TABLE captcha_events (
    event_id bigint, kind text, at timestamptz, detail json, metadata text, publish_at timestamptz
);
CREATE TEMP TABLE captcha_lookups (
    job_id text, fence integer, looks integer, looked_at timestamptz, next_at timestamptz, finding text
);
CREATE TEMP TABLE captcha_checks (
    name text, schedule text, covered_until timestamptz, status text, since timestamptz, fresh_at timestamptz,
    failures integer, failing_since timestamptz, notifies boolean
);
CREATE TEMP TABLE captcha_check_runs (
    run_id text, check_name text, started_at timestamptz, result text, reason text, detail text, step text,
    reported boolean
);
CREATE TEMP TABLE captcha_check_notices (
    id bigint, check_name text, at timestamptz, change json, send_at timestamptz, attempts integer, error text
);
