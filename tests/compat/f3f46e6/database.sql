CREATE FUNCTION public.captcha_follow_backlog() RETURNS trigger
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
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
CREATE FUNCTION public.captcha_next_event_id() RETURNS bigint
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(x'6361707400000003'::bigint);
    RETURN nextval('captcha_event_ids');
END $$;
CREATE FUNCTION public.captcha_number_event() RETURNS trigger
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    UPDATE captcha_events SET event_id = captcha_next_event_id() WHERE event_id = NEW.event_id;
    RETURN NULL;
END $$;
CREATE FUNCTION public.captcha_report_end() RETURNS trigger
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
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
CREATE FUNCTION public.captcha_report_rejection() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO captcha_events (event_id, kind, at, metadata, detail)
    VALUES (captcha_next_event_id(), 'Job ended', NEW.at, NEW.metadata, json_build_object(
        'job_id', NEW.job_id, 'state', 'rejected', 'reason', NEW.reason, 'target', NULL,
        'attempts', 0, 'receipt', NULL, 'message_id', NEW.message_id));
    RETURN NULL;
END $$;
CREATE TABLE public.captcha_bodies (
    job_id text NOT NULL,
    body text NOT NULL,
    drop_at timestamp with time zone,
    site_message text,
    suggested_rule text
);
CREATE TABLE public.captcha_buckets (
    target text NOT NULL,
    full_at timestamp with time zone NOT NULL
);
CREATE TABLE public.captcha_check_notices (
    id bigint NOT NULL,
    check_name text NOT NULL,
    at timestamp with time zone NOT NULL,
    change json NOT NULL,
    send_at timestamp with time zone NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    error text
);
ALTER TABLE public.captcha_check_notices ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.captcha_check_notices_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.captcha_check_runs (
    run_id text NOT NULL,
    check_name text NOT NULL,
    started_at timestamp with time zone NOT NULL,
    result text,
    reason text,
    detail text,
    step text,
    reported boolean DEFAULT false NOT NULL,
    CONSTRAINT captcha_check_runs_result_check CHECK ((result = ANY (ARRAY['passed'::text, 'failed'::text, 'inconclusive'::text])))
);
CREATE TABLE public.captcha_checks (
    name text NOT NULL,
    schedule text,
    covered_until timestamp with time zone NOT NULL,
    status text NOT NULL,
    since timestamp with time zone NOT NULL,
    fresh_at timestamp with time zone NOT NULL,
    failures integer NOT NULL,
    failing_since timestamp with time zone,
    notifies boolean DEFAULT false NOT NULL,
    CONSTRAINT captcha_checks_failures_check CHECK ((failures >= 0)),
    CONSTRAINT captcha_checks_status_check CHECK ((status = ANY (ARRAY['new'::text, 'up'::text, 'down'::text, 'stale'::text]))),
    CONSTRAINT failures_have_a_start CHECK (((failures > 0) = (failing_since IS NOT NULL)))
);
CREATE SEQUENCE public.captcha_event_ids
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE public.captcha_events (
    event_id bigint DEFAULT (- nextval('public.captcha_event_ids'::regclass)) NOT NULL,
    kind text NOT NULL,
    at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    detail json NOT NULL,
    metadata text,
    publish_at timestamp with time zone DEFAULT clock_timestamp()
);
CREATE TABLE public.captcha_events_pruned (
    through bigint NOT NULL
);
CREATE TABLE public.captcha_gates (
    key text NOT NULL,
    until timestamp with time zone NOT NULL,
    reason text NOT NULL,
    detail text NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    doublings integer DEFAULT 0 NOT NULL,
    failed_probes integer DEFAULT 0 NOT NULL
);
CREATE TABLE public.captcha_history (
    job_id text NOT NULL,
    id bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    state text NOT NULL,
    reason text NOT NULL,
    detail text NOT NULL,
    attempts integer NOT NULL
);
ALTER TABLE public.captcha_history ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.captcha_history_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.captcha_jobs (
    job_id text NOT NULL,
    seq bigint NOT NULL,
    content_hash text NOT NULL,
    replaced_hashes text[] NOT NULL,
    type text NOT NULL,
    target text NOT NULL,
    authorization_basis text NOT NULL,
    not_after timestamp with time zone,
    state text NOT NULL,
    reason text NOT NULL,
    detail text NOT NULL,
    awaits text,
    attempts integer NOT NULL,
    fence integer NOT NULL,
    slot_id text,
    generation integer NOT NULL,
    carrier text,
    seen text[] NOT NULL,
    in_doubt boolean NOT NULL,
    retry_at timestamp with time zone,
    due_at timestamp with time zone,
    http_status integer,
    final_url text,
    matched text,
    opened_at timestamp with time zone NOT NULL,
    changed_at timestamp with time zone NOT NULL,
    rank integer DEFAULT 0 NOT NULL,
    check_name text,
    metadata text,
    page_seconds double precision,
    solve_seconds double precision,
    post_seconds double precision,
    CONSTRAINT a_doubtful_post_is_no_failure CHECK ((NOT (in_doubt AND (state = 'failed'::text)))),
    CONSTRAINT a_retry_has_a_time CHECK (((NOT (awaits IS DISTINCT FROM 'retry'::text)) = (retry_at IS NOT NULL))),
    CONSTRAINT captcha_jobs_attempts_check CHECK ((attempts >= 0)),
    CONSTRAINT captcha_jobs_awaits_check CHECK ((awaits = ANY (ARRAY['turn'::text, 'wake'::text, 'retry'::text]))),
    CONSTRAINT captcha_jobs_state_check CHECK ((state = ANY (ARRAY['waiting'::text, 'solving'::text, 'posting'::text, 'succeeded'::text, 'failed'::text, 'unknown'::text, 'cancelled'::text]))),
    CONSTRAINT no_job_is_stranded CHECK (((due_at IS NOT NULL) OR (state <> ALL (ARRAY['waiting'::text, 'solving'::text, 'posting'::text])) OR (awaits = 'turn'::text))),
    CONSTRAINT only_waiting_jobs_await CHECK (((state = 'waiting'::text) = (awaits IS NOT NULL)))
);
ALTER TABLE public.captcha_jobs ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.captcha_jobs_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.captcha_lookups (
    job_id text NOT NULL,
    fence integer NOT NULL,
    looks integer NOT NULL,
    looked_at timestamp with time zone NOT NULL,
    next_at timestamp with time zone,
    finding text NOT NULL
);
CREATE TABLE public.captcha_migrations (
    name text NOT NULL,
    at timestamp with time zone DEFAULT now()
);
CREATE TABLE public.captcha_results (
    job_id text NOT NULL,
    http_status integer,
    completed_at timestamp with time zone NOT NULL,
    target text NOT NULL,
    type text NOT NULL,
    authorization_basis text NOT NULL,
    final_url text,
    receipt text,
    attempts integer NOT NULL,
    reason text NOT NULL
);
CREATE VIEW public.captcha_outcomes AS
 SELECT job.job_id,
    job.state,
    COALESCE(hold.reason, job.reason) AS reason,
    COALESCE(hold.detail, job.detail) AS detail,
    NULLIF(job.target, ''::text) AS target,
    job.type,
    job.attempts,
    job.http_status,
    job.final_url,
    result.receipt,
    (job.metadata)::json AS metadata,
    job.opened_at,
    job.changed_at
   FROM ((public.captcha_jobs job
     LEFT JOIN public.captcha_results result USING (job_id))
     LEFT JOIN public.captcha_gates hold ON (((job.state = 'waiting'::text) AND (hold.key = ('hold:'::text || job.target)))))
  WHERE (job.check_name IS NULL);
CREATE TABLE public.captcha_rejections (
    message_id text NOT NULL,
    at timestamp with time zone NOT NULL,
    job_id text,
    reason text NOT NULL,
    detail text NOT NULL,
    metadata text
);
CREATE TABLE public.captcha_sign_ins (
    target text NOT NULL,
    turn_id uuid,
    turn_until timestamp with time zone,
    unconfirmed integer DEFAULT 0 NOT NULL,
    refusal text,
    CONSTRAINT captcha_sign_ins_check CHECK (((turn_id IS NULL) = (turn_until IS NULL))),
    CONSTRAINT captcha_sign_ins_unconfirmed_check CHECK ((unconfirmed >= 0))
);
CREATE TABLE public.captcha_starts (
    target text NOT NULL,
    counts_until timestamp with time zone NOT NULL,
    number bigint NOT NULL
);
CREATE TABLE public.captcha_targets (
    target text NOT NULL,
    has_backlog boolean DEFAULT false NOT NULL,
    last_start timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    starts bigint DEFAULT 0 NOT NULL,
    rate_until timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    misses integer DEFAULT 0 NOT NULL,
    throttles integer DEFAULT 0 NOT NULL
);
CREATE TABLE public.captcha_tasks (
    slot_id text NOT NULL,
    type text NOT NULL,
    weight integer NOT NULL,
    submitted_at timestamp with time zone,
    task_id text,
    orphaned boolean DEFAULT false NOT NULL,
    watch_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    closed_at timestamp with time zone,
    job_id text,
    standby boolean DEFAULT false NOT NULL,
    CONSTRAINT captcha_tasks_weight_check CHECK ((weight >= 0))
);
INSERT INTO public.captcha_bodies VALUES ('unknown', '{"fields":{"name":"Zoë unknown"},"job_id":"unknown","metadata":{"order":"unknown"},"pageurl":"http://127.0.0.1:28652/recaptcha_v2?job=unknown","sitekey":"simulated-v2-site-key","submit_url":"http://127.0.0.1:28652/recaptcha_v2","type":"recaptcha_v2"}', NULL, NULL, NULL);
INSERT INTO public.captcha_bodies VALUES ('looked-for', '{"fields":{"name":"Zoë looked-for"},"job_id":"looked-for","metadata":{"order":"looked-for"},"pageurl":"http://127.0.0.1:28652/searchable/recaptcha_v2?job=looked-for","sitekey":"simulated-v2-site-key","submit_url":"http://127.0.0.1:28652/searchable/recaptcha_v2","type":"recaptcha_v2"}', NULL, NULL, NULL);
INSERT INTO public.captcha_bodies VALUES ('failed', '{"fields":{"name":"Zoë failed"},"job_id":"failed","metadata":{"order":"failed"},"pageurl":"http://127.0.0.1:28652/recaptcha_v2?job=failed","sitekey":"simulated-v2-site-key","submit_url":"http://127.0.0.1:28652/recaptcha_v2","type":"recaptcha_v2"}', '2027-01-13 02:49:28.473105+00', NULL, NULL);
INSERT INTO public.captcha_bodies VALUES ('check-broken-20261230T024928.530Z', '{"job_id":"check-broken-20261230T024928.530Z","not_after":"2026-12-30T03:49:28.530004+00:00","pageurl":"http://127.0.0.1:28652/broken/recaptcha_v2"}', '2027-01-13 02:49:28.571949+00', NULL, NULL);
INSERT INTO public.captcha_bodies VALUES ('held', '{"fields":{"name":"Zoë held"},"job_id":"held","metadata":{"order":"held"},"pageurl":"http://127.0.0.1:28652/held/recaptcha_v2?job=held","sitekey":"simulated-v2-site-key","submit_url":"http://127.0.0.1:28652/held/recaptcha_v2","type":"recaptcha_v2"}', NULL, NULL, NULL);
INSERT INTO public.captcha_bodies VALUES ('retry', '{"fields":{"name":"Zoë retry"},"job_id":"retry","metadata":{"order":"retry"},"pageurl":"http://127.0.0.1:28652/recaptcha_v2?job=retry","sitekey":"simulated-v2-site-key","submit_url":"http://127.0.0.1:28652/recaptcha_v2","type":"recaptcha_v2"}', NULL, 'the form was refused', NULL);
INSERT INTO public.captcha_bodies VALUES ('posting', '{"fields":{"name":"Zoë posting"},"job_id":"posting","metadata":{"order":"posting"},"pageurl":"http://127.0.0.1:28652/recaptcha_v2?job=posting","sitekey":"simulated-v2-site-key","submit_url":"http://127.0.0.1:28652/recaptcha_v2","type":"recaptcha_v2"}', NULL, NULL, NULL);
INSERT INTO public.captcha_bodies VALUES ('solving', '{"fields":{"name":"Zoë solving"},"job_id":"solving","metadata":{"order":"solving"},"pageurl":"http://127.0.0.1:28652/recaptcha_v2?job=solving","sitekey":"simulated-v2-site-key","submit_url":"http://127.0.0.1:28652/recaptcha_v2","type":"recaptcha_v2"}', NULL, NULL, NULL);
INSERT INTO public.captcha_bodies VALUES ('woken', '{"fields":{"name":"Zoë woken"},"job_id":"woken","metadata":{"order":"woken"},"pageurl":"http://127.0.0.1:28652/turnstile?job=woken","sitekey":"simulated-turnstile-site-key","submit_url":"http://127.0.0.1:28652/turnstile","type":"turnstile"}', NULL, NULL, NULL);
INSERT INTO public.captcha_bodies VALUES ('parked', '{"action":"contact","fields":{"name":"Zoë parked"},"job_id":"parked","metadata":{"order":"parked"},"not_after":"2099-01-01T00:00:00+00:00","pageurl":"http://127.0.0.1:28652/recaptcha_v3?job=parked","sitekey":"simulated-v3-site-key","submit_url":"http://127.0.0.1:28652/recaptcha_v3","type":"recaptcha_v3"}', NULL, NULL, NULL);
INSERT INTO public.captcha_check_notices OVERRIDING SYSTEM VALUE VALUES (1, 'broken', '2026-12-30 02:49:28.577698+00', '{"kind":"Check changed","name":"broken","status":"down","previous":"new","since":"2026-12-30T02:49:28.530004Z","job_id":"check-broken-20261230T024928.530Z","reason":"page_error","detail":"the page http://127.0.0.1:28652/broken/recaptcha_v2 answered 500","step":"page","site_message":null,"at":"2026-12-30T02:49:28.577698Z"}', '2026-12-30 02:49:58.584848+00', 1, 'did not answer: Connection refused');
INSERT INTO public.captcha_check_runs VALUES ('check-working-20261230T024928.527Z', 'working', '2026-12-30 02:49:28.527986+00', 'passed', 'accepted', '', NULL, false);
INSERT INTO public.captcha_check_runs VALUES ('check-broken-20261230T024928.530Z', 'broken', '2026-12-30 02:49:28.530004+00', 'failed', 'page_error', 'the page http://127.0.0.1:28652/broken/recaptcha_v2 answered 500', 'page', false);
INSERT INTO public.captcha_checks VALUES ('working', 'every 1d', '2026-12-30 02:49:28.527986+00', 'up', '2026-12-30 02:49:28.564582+00', '2026-12-30 02:49:28.564582+00', 0, NULL, true);
INSERT INTO public.captcha_checks VALUES ('broken', 'every 1d', '2026-12-30 02:49:28.527986+00', 'down', '2026-12-30 02:49:28.530004+00', '2026-12-30 02:49:28.571949+00', 1, '2026-12-30 02:49:28.530004+00', true);
INSERT INTO public.captcha_events VALUES (1, 'Job ended', '2026-12-30 02:49:28.378375+00', '{"job_id" : "succeeded", "state" : "succeeded", "reason" : "accepted", "target" : "site", "attempts" : 1, "receipt" : "REF-000001", "message_id" : null}', '{"order":"succeeded"}', '2026-12-30 02:49:28.380941+00');
INSERT INTO public.captcha_events VALUES (2, 'Job ended', '2026-12-30 02:49:28.38314+00', '{"job_id" : "succeeded", "state" : "rejected", "reason" : "conflict", "target" : null, "attempts" : 0, "receipt" : null, "message_id" : "conflict"}', '{"order":"succeeded"}', '2026-12-30 02:49:28.3838+00');
INSERT INTO public.captcha_events VALUES (3, 'Job ended', '2026-12-30 02:49:28.384818+00', '{"job_id" : "malformed", "state" : "rejected", "reason" : "malformed", "target" : null, "attempts" : 0, "receipt" : null, "message_id" : "malformed"}', '{"order":"malformed"}', '2026-12-30 02:49:28.385084+00');
INSERT INTO public.captcha_events VALUES (4, 'Job ended', '2026-12-30 02:49:28.405376+00', '{"job_id" : "unknown", "state" : "unknown", "reason" : "post_unconfirmed", "target" : "site", "attempts" : 1, "receipt" : null, "message_id" : null}', '{"order":"unknown"}', '2026-12-30 02:49:28.408622+00');
INSERT INTO public.captcha_events VALUES (5, 'Job ended', '2026-12-30 02:49:28.428467+00', '{"job_id" : "resolved", "state" : "unknown", "reason" : "post_unconfirmed", "target" : "site", "attempts" : 1, "receipt" : null, "message_id" : null}', '{"order":"resolved"}', '2026-12-30 02:49:28.431237+00');
INSERT INTO public.captcha_events VALUES (6, 'Job ended', '2026-12-30 02:49:28.45124+00', '{"job_id" : "looked-for", "state" : "unknown", "reason" : "post_unconfirmed", "target" : "searchable", "attempts" : 1, "receipt" : null, "message_id" : null}', '{"order":"looked-for"}', '2026-12-30 02:49:28.454618+00');
INSERT INTO public.captcha_events VALUES (7, 'Job ended', '2026-12-30 02:49:28.455866+00', '{"job_id" : "resolved", "state" : "succeeded", "reason" : "resolved_posted", "target" : "site", "attempts" : 1, "receipt" : "By phone", "message_id" : null}', '{"order":"resolved"}', '2026-12-30 02:49:28.45837+00');
INSERT INTO public.captcha_events VALUES (8, 'Job ended', '2026-12-30 02:49:28.473105+00', '{"job_id" : "failed", "state" : "failed", "reason" : "bad_sitekey", "target" : "site", "attempts" : 1, "receipt" : null, "message_id" : null}', '{"order":"failed"}', '2026-12-30 02:49:28.476637+00');
INSERT INTO public.captcha_events VALUES (9, 'Job ended', '2026-12-30 02:49:28.491151+00', '{"job_id" : "corrected", "state" : "failed", "reason" : "bad_sitekey", "target" : "site", "attempts" : 1, "receipt" : null, "message_id" : null}', '{"order":"corrected"}', '2026-12-30 02:49:28.494617+00');
INSERT INTO public.captcha_events VALUES (10, 'Job ended', '2026-12-30 02:49:28.521395+00', '{"job_id" : "corrected", "state" : "succeeded", "reason" : "accepted", "target" : "site", "attempts" : 1, "receipt" : "REF-000005", "message_id" : null}', '{"order":"corrected"}', '2026-12-30 02:49:28.522773+00');
INSERT INTO public.captcha_events VALUES (12, 'Check changed', '2026-12-30 02:49:28.57965+00', '{"name":"broken","status":"down","previous":"new","since":"2026-12-30T02:49:28.530004Z","job_id":"check-broken-20261230T024928.530Z","reason":"page_error","detail":"the page http://127.0.0.1:28652/broken/recaptcha_v2 answered 500","step":"page","site_message":null}', NULL, '2026-12-30 02:49:28.57965+00');
INSERT INTO public.captcha_events VALUES (13, 'Job ended', '2026-12-30 02:49:28.653405+00', '{"job_id" : "cancelled", "state" : "cancelled", "reason" : "cancelled", "target" : "site", "attempts" : 0, "receipt" : null, "message_id" : null}', '{"order":"cancelled"}', '2026-12-30 02:49:28.654281+00');
INSERT INTO public.captcha_events_pruned VALUES (0);
INSERT INTO public.captcha_gates VALUES ('hold:held', '9999-01-01 00:00:00+00', 'target_held', 'paused by an operator', 0, 0, 0);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('succeeded', 1, '2026-12-30 02:49:28.347873+00', 'solving', 'admitted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('succeeded', 2, '2026-12-30 02:49:28.370413+00', 'posting', 'solved', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('succeeded', 3, '2026-12-30 02:49:28.378375+00', 'succeeded', 'accepted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('unknown', 4, '2026-12-30 02:49:28.388039+00', 'solving', 'admitted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('unknown', 5, '2026-12-30 02:49:28.401507+00', 'posting', 'solved', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('unknown', 6, '2026-12-30 02:49:28.405376+00', 'unknown', 'post_unconfirmed', 'the post got no whole reply: Connection reset by peer', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('resolved', 7, '2026-12-30 02:49:28.411681+00', 'solving', 'admitted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('resolved', 8, '2026-12-30 02:49:28.424933+00', 'posting', 'solved', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('resolved', 9, '2026-12-30 02:49:28.428467+00', 'unknown', 'post_unconfirmed', 'the post got no whole reply: Connection reset by peer', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('looked-for', 10, '2026-12-30 02:49:28.433999+00', 'solving', 'admitted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('looked-for', 11, '2026-12-30 02:49:28.446759+00', 'posting', 'solved', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('looked-for', 12, '2026-12-30 02:49:28.45124+00', 'unknown', 'post_unconfirmed', 'the post got no whole reply: Connection reset by peer', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('resolved', 13, '2026-12-30 02:49:28.455866+00', 'succeeded', 'resolved_posted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('failed', 14, '2026-12-30 02:49:28.461735+00', 'solving', 'admitted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('failed', 15, '2026-12-30 02:49:28.473105+00', 'failed', 'bad_sitekey', 'the provider answered ERROR_GOOGLEKEY. Check the site key against the page.', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('corrected', 16, '2026-12-30 02:49:28.48046+00', 'solving', 'admitted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('corrected', 17, '2026-12-30 02:49:28.491151+00', 'failed', 'bad_sitekey', 'the provider answered ERROR_GOOGLEKEY. Check the site key against the page.', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('corrected', 18, '2026-12-30 02:49:28.498633+00', 'waiting', 'corrected', '', 0);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('corrected', 19, '2026-12-30 02:49:28.498633+00', 'solving', 'admitted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('corrected', 20, '2026-12-30 02:49:28.516096+00', 'posting', 'solved', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('corrected', 21, '2026-12-30 02:49:28.521395+00', 'succeeded', 'accepted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('check-working-20261230T024928.527Z', 22, '2026-12-30 02:49:28.530004+00', 'waiting', 'deferred', '', 0);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('check-broken-20261230T024928.530Z', 23, '2026-12-30 02:49:28.533791+00', 'waiting', 'deferred', '', 0);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('check-working-20261230T024928.527Z', 24, '2026-12-30 02:49:28.551468+00', 'solving', 'admitted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('check-working-20261230T024928.527Z', 25, '2026-12-30 02:49:28.560937+00', 'posting', 'solved', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('check-working-20261230T024928.527Z', 26, '2026-12-30 02:49:28.564582+00', 'succeeded', 'accepted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('check-broken-20261230T024928.530Z', 27, '2026-12-30 02:49:28.568483+00', 'solving', 'admitted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('check-broken-20261230T024928.530Z', 28, '2026-12-30 02:49:28.571949+00', 'failed', 'page_error', 'the page http://127.0.0.1:28652/broken/recaptcha_v2 answered 500', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('held', 29, '2026-12-30 02:49:28.588916+00', 'waiting', 'target_held', 'paused by an operator', 0);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('retry', 30, '2026-12-30 02:49:28.592274+00', 'solving', 'admitted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('retry', 31, '2026-12-30 02:49:28.604628+00', 'posting', 'solved', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('retry', 32, '2026-12-30 02:49:28.608097+00', 'waiting', 'post_refused', 'the post was answered 200; the failure rule matched', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('posting', 33, '2026-12-30 02:49:28.61397+00', 'solving', 'admitted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('posting', 34, '2026-12-30 02:49:28.625689+00', 'posting', 'solved', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('solving', 35, '2026-12-30 02:49:28.629943+00', 'solving', 'admitted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('woken', 36, '2026-12-30 02:49:28.645311+00', 'waiting', 'paused', '', 0);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('parked', 37, '2026-12-30 02:49:28.648623+00', 'waiting', 'paused', '', 0);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('cancelled', 38, '2026-12-30 02:49:28.651871+00', 'waiting', 'paused', '', 0);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('cancelled', 39, '2026-12-30 02:49:28.653405+00', 'cancelled', 'cancelled', '', 0);
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('succeeded', 1, '91b4d10afedbfd15e7af8c80322e5e1b59da001a47df9a6b3c28a3a0ea83db6e', '{}', 'recaptcha_v2', 'site', 'A simulated site on this machine', NULL, 'succeeded', 'accepted', '', NULL, 1, 1, '3c48a752b7c74f52a2a15a625978b4fd', 1, NULL, '{succeeded}', false, NULL, NULL, 200, 'http://127.0.0.1:28652/recaptcha_v2', 'success', '2026-12-30 02:49:28.344043+00', '2026-12-30 02:49:28.378375+00', 0, NULL, '{"order":"succeeded"}', 0.00358345899996948, 0.002732113999968533, 0.005913779000024988);
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('unknown', 2, 'd8fc218bb36dd2566aedad95fa8527ea4aff6f802c4af0e47c10c80ea5a27c34', '{}', 'recaptcha_v2', 'site', 'A simulated site on this machine', NULL, 'unknown', 'post_unconfirmed', 'the post got no whole reply: Connection reset by peer', NULL, 1, 1, '44215e19d077490886bef9af0004b4b9', 1, NULL, '{unknown}', true, NULL, NULL, NULL, NULL, NULL, '2026-12-30 02:49:28.386055+00', '2026-12-30 02:49:28.405376+00', 0, NULL, '{"order":"unknown"}', 0.002757962000032421, 0.0025777040000320994, 0.0018880999999737469);
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('looked-for', 4, '6913f6eacc7c0a916281b538ca85f2e8c857db41359f8b0e6d6ee783bc5d4a43', '{}', 'recaptcha_v2', 'searchable', 'A simulated site on this machine', NULL, 'unknown', 'post_unconfirmed', 'the post got no whole reply: Connection reset by peer', NULL, 1, 1, 'a4a6eb460a9f4e7296fbcc0efc7b74a4', 1, NULL, '{looked-for}', true, NULL, NULL, NULL, NULL, NULL, '2026-12-30 02:49:28.432471+00', '2026-12-30 02:49:28.45124+00', 0, NULL, '{"order":"looked-for"}', 0.0024768939999830764, 0.00251608800010672, 0.002086051999981464);
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('resolved', 3, '5ce0871a69fb07ae3fd016ea1c0e616826048f2d05f8dceac695601f1d9b4158', '{}', 'recaptcha_v2', 'site', 'A simulated site on this machine', NULL, 'succeeded', 'resolved_posted', '', NULL, 1, 1, 'd2a8ef02df654b66b9cf480e7bb8e6b0', 1, NULL, '{resolved}', false, NULL, NULL, NULL, NULL, NULL, '2026-12-30 02:49:28.409822+00', '2026-12-30 02:49:28.455866+00', 0, NULL, '{"order":"resolved"}', 0.002559098000006088, 0.002482193999981064, 0.001639875000023494);
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('failed', 5, '311be11b76707de1c820b57bdb92c19cbc4d1d28abd24ad38ba668402477168b', '{}', 'recaptcha_v2', 'site', 'A simulated site on this machine', NULL, 'failed', 'bad_sitekey', 'the provider answered ERROR_GOOGLEKEY. Check the site key against the page.', NULL, 1, 1, '081b097feef04ada9f1b4850363d50de', 1, 'failed', '{failed}', false, NULL, NULL, NULL, NULL, NULL, '2026-12-30 02:49:28.459862+00', '2026-12-30 02:49:28.473105+00', 0, NULL, '{"order":"failed"}', 0.003858766000007563, NULL, NULL);
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('corrected', 6, 'cd9e6c90e07eb22e7b2aa14ca85e45d86ded9d07c9b5dc4dd905239afa58ca6d', '{b4d6ec22b62793d4804afe8d406fa464be2dc74230fbd443db8cb9ccc9d994d3}', 'recaptcha_v2', 'site', 'A simulated site on this machine', NULL, 'succeeded', 'accepted', '', NULL, 1, 2, '12af61102aa94be283fe9e4daa8f3d22', 2, NULL, '{corrected,correction}', false, NULL, NULL, 200, 'http://127.0.0.1:28652/recaptcha_v2', 'success', '2026-12-30 02:49:28.496151+00', '2026-12-30 02:49:28.521395+00', 0, NULL, '{"order":"corrected"}', 0.00363639800002602, 0.003323312000020451, 0.003576656000063849);
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('check-working-20261230T024928.527Z', 7, 'd4756436be88841ac2403c2b539c2906229693f9fee5a198032914dce0650b97', '{}', 'recaptcha_v2', 'site', 'A simulated site on this machine', '2026-12-30 03:49:28.527986+00', 'succeeded', 'accepted', '', NULL, 1, 1, '75d6a7860b4a447c8e65d7ef01653732', 1, NULL, '{}', false, NULL, NULL, 200, 'http://127.0.0.1:28652/working/recaptcha_v2', 'success', '2026-12-30 02:49:28.52931+00', '2026-12-30 02:49:28.564582+00', -1, 'working', NULL, 0.0022068179999905624, 0.001703806000023178, 0.0022988299999724404);
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('check-broken-20261230T024928.530Z', 8, '4f442e09b57b0f6645bc5db56842cf047922fc4907a08aedb28094d9db0d3ebc', '{}', 'recaptcha_v2', 'site', 'A simulated site on this machine', '2026-12-30 03:49:28.530004+00', 'failed', 'page_error', 'the page http://127.0.0.1:28652/broken/recaptcha_v2 answered 500', NULL, 1, 1, '37787bbc8e1e47f48772c0e66ac6cda0', 1, NULL, '{}', false, NULL, NULL, NULL, NULL, NULL, '2026-12-30 02:49:28.532958+00', '2026-12-30 02:49:28.571949+00', -1, 'broken', NULL, 0.0012508660000776217, NULL, NULL);
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('retry', 10, 'bec18addfc750dce17dcf7871de4e1184a77db113c2c04554ba17e7014045cfd', '{}', 'recaptcha_v2', 'site', 'A simulated site on this machine', NULL, 'waiting', 'post_refused', 'the post was answered 200; the failure rule matched', 'retry', 1, 1, 'e5b600cc8fa0426c8685a48901f4bb6a', 1, 'retry', '{retry}', false, '2026-12-30 02:50:02.681764+00', '2026-12-30 02:53:02.681764+00', 200, 'http://127.0.0.1:28652/recaptcha_v2', 'failure', '2026-12-30 02:49:28.590805+00', '2026-12-30 02:49:28.608097+00', 0, NULL, '{"order":"retry"}', 0.0023909529999173174, 0.001700438999932885, 0.002331791999949928);
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('posting', 11, '47dc60bce60f047b4dd1e9c133d3e7ebbdeb3d380cdfc16c16f9e13649e5f0c8', '{}', 'recaptcha_v2', 'site', 'A simulated site on this machine', NULL, 'posting', 'solved', '', NULL, 1, 1, '3b190cda3c8d42e9ac57a4baede89d22', 1, 'posting', '{posting}', false, NULL, '2026-12-30 02:52:23.61397+00', NULL, NULL, NULL, '2026-12-30 02:49:28.612475+00', '2026-12-30 02:49:28.625689+00', 0, NULL, '{"order":"posting"}', NULL, NULL, NULL);
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('solving', 12, '2cbe47d87ef3effd2be4a86075dff22cd566cf234fc1492dd066a560dd06a23b', '{}', 'recaptcha_v2', 'site', 'A simulated site on this machine', NULL, 'solving', 'admitted', '', NULL, 1, 1, '3dff60f1b8144d9093430c20d8bc7b6a', 1, 'solving', '{solving}', false, NULL, '2026-12-30 02:52:23.629943+00', NULL, NULL, NULL, '2026-12-30 02:49:28.62843+00', '2026-12-30 02:49:28.629943+00', 0, NULL, '{"order":"solving"}', NULL, NULL, NULL);
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('parked', 14, '65e2ed5c173acf5e14954bc301ed812fbbfc19d54890a6a17d74ea3e8030b63b', '{}', 'recaptcha_v3', 'site', 'A simulated site on this machine', '2099-01-01 00:00:00+00', 'waiting', 'paused', '', 'turn', 0, 0, NULL, 1, NULL, '{parked}', false, NULL, '2099-01-01 00:00:00+00', NULL, NULL, NULL, '2026-12-30 02:49:28.647209+00', '2026-12-30 02:49:28.648623+00', 0, NULL, '{"order":"parked"}', NULL, NULL, NULL);
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('cancelled', 15, 'e5719ff867bab9536141fb65751e70e146dd0f025b825d654bd7875b4f930ee0', '{}', 'recaptcha_v2', 'site', 'A simulated site on this machine', NULL, 'cancelled', 'cancelled', '', NULL, 0, 0, NULL, 1, NULL, '{cancelled}', false, NULL, NULL, NULL, NULL, NULL, '2026-12-30 02:49:28.650449+00', '2026-12-30 02:49:28.653405+00', 0, NULL, '{"order":"cancelled"}', NULL, NULL, NULL);
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('held', 9, 'f501c842658699c6141e1368724175152a1f0d88cf051b4be93a97dd88e68f11', '{}', 'recaptcha_v2', 'held', 'A simulated site on this machine', NULL, 'waiting', 'target_held', 'paused by an operator', 'wake', 0, 0, NULL, 2, NULL, '{held}', false, NULL, '2026-12-30 02:52:28.659084+00', NULL, NULL, NULL, '2026-12-30 02:49:28.587448+00', '2026-12-30 02:49:28.588916+00', 0, NULL, '{"order":"held"}', NULL, NULL, NULL);
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('woken', 13, '220bf5d7a7235c8d22ae5904ea2ce371bd70737115793c61290bcc9b2981d2ea', '{}', 'turnstile', 'site', 'A simulated site on this machine', NULL, 'waiting', 'paused', '', 'wake', 0, 0, NULL, 2, NULL, '{woken}', false, NULL, '2026-12-30 02:52:28.659165+00', NULL, NULL, NULL, '2026-12-30 02:49:28.643837+00', '2026-12-30 02:49:28.645311+00', 0, NULL, '{"order":"woken"}', NULL, NULL, NULL);
INSERT INTO public.captcha_lookups VALUES ('looked-for', 1, 1, '2026-12-30 02:49:28.542806+00', '2026-12-30 02:49:58.542806+00', 'the lookup page answered 404, and found did not match');
INSERT INTO public.captcha_migrations VALUES ('0001_initial.sql', '2026-12-30 02:49:28.280415+00');
INSERT INTO public.captcha_migrations VALUES ('0002_turns_and_holds.sql', '2026-12-30 02:49:28.280415+00');
INSERT INTO public.captcha_migrations VALUES ('0003_events.sql', '2026-12-30 02:49:28.280415+00');
INSERT INTO public.captcha_migrations VALUES ('0004_sign_ins.sql', '2026-12-30 02:49:28.280415+00');
INSERT INTO public.captcha_migrations VALUES ('0005_lookups.sql', '2026-12-30 02:49:28.280415+00');
INSERT INTO public.captcha_migrations VALUES ('0006_checks.sql', '2026-12-30 02:49:28.280415+00');
INSERT INTO public.captcha_rejections VALUES ('conflict', '2026-12-30 02:49:28.38314+00', 'succeeded', 'conflict', 'a job with this id has other content, and has not failed. Give this one a new job_id.', '{"order":"succeeded"}');
INSERT INTO public.captcha_rejections VALUES ('malformed', '2026-12-30 02:49:28.384818+00', 'malformed', 'malformed', 'job malformed: colour: unknown key. The known keys are job_id, pageurl, type, sitekey, googlekey, submit_url, form, fields, token_field, invisible, action, image_selector, not_after, files, metadata.', '{"order":"malformed"}');
INSERT INTO public.captcha_results VALUES ('succeeded', 200, '2026-12-30 02:49:28.378375+00', 'site', 'recaptcha_v2', 'A simulated site on this machine', 'http://127.0.0.1:28652/recaptcha_v2', 'REF-000001', 1, 'accepted');
INSERT INTO public.captcha_results VALUES ('resolved', NULL, '2026-12-30 02:49:28.455866+00', 'site', 'recaptcha_v2', 'A simulated site on this machine', NULL, 'By phone', 1, 'resolved_posted');
INSERT INTO public.captcha_results VALUES ('corrected', 200, '2026-12-30 02:49:28.521395+00', 'site', 'recaptcha_v2', 'A simulated site on this machine', 'http://127.0.0.1:28652/recaptcha_v2', 'REF-000005', 1, 'accepted');
INSERT INTO public.captcha_starts VALUES ('site', '2026-12-30 02:50:28.347873+00', 1);
INSERT INTO public.captcha_starts VALUES ('site', '2026-12-30 02:50:28.388039+00', 2);
INSERT INTO public.captcha_starts VALUES ('site', '2026-12-30 02:50:28.411681+00', 3);
INSERT INTO public.captcha_starts VALUES ('searchable', '2026-12-30 02:50:28.433999+00', 1);
INSERT INTO public.captcha_starts VALUES ('site', '2026-12-30 02:50:28.461735+00', 4);
INSERT INTO public.captcha_starts VALUES ('site', '2026-12-30 02:50:28.48046+00', 5);
INSERT INTO public.captcha_starts VALUES ('site', '2026-12-30 02:50:28.498633+00', 6);
INSERT INTO public.captcha_starts VALUES ('searchable', '2026-12-30 02:50:28.542806+00', 2);
INSERT INTO public.captcha_starts VALUES ('searchable', '2026-12-30 02:50:28.542806+00', 3);
INSERT INTO public.captcha_starts VALUES ('site', '2026-12-30 02:50:28.551468+00', 7);
INSERT INTO public.captcha_starts VALUES ('site', '2026-12-30 02:50:28.568483+00', 8);
INSERT INTO public.captcha_starts VALUES ('site', '2026-12-30 02:50:28.592274+00', 9);
INSERT INTO public.captcha_starts VALUES ('site', '2026-12-30 02:50:28.61397+00', 10);
INSERT INTO public.captcha_starts VALUES ('site', '2026-12-30 02:50:28.629943+00', 11);
INSERT INTO public.captcha_targets VALUES ('searchable', false, '2026-12-30 02:49:28.542806+00', 3, '1970-01-01 00:00:00+00', 1, 0);
INSERT INTO public.captcha_targets VALUES ('site', true, '2026-12-30 02:49:28.629943+00', 11, '1970-01-01 00:00:00+00', 0, 0);
INSERT INTO public.captcha_targets VALUES ('held', false, '1970-01-01 00:00:00+00', 0, '1970-01-01 00:00:00+00', 0, 0);
INSERT INTO public.captcha_tasks VALUES ('3c48a752b7c74f52a2a15a625978b4fd', 'recaptcha_v2', 1, '2026-12-30 02:49:28.361298+00', '01001', false, '2026-12-30 02:52:23.347873+00', '2026-12-30 02:54:28.364468+00', '2026-12-30 02:49:28.367469+00', 'succeeded', false);
INSERT INTO public.captcha_tasks VALUES ('44215e19d077490886bef9af0004b4b9', 'recaptcha_v2', 1, '2026-12-30 02:49:28.393888+00', '01002', false, '2026-12-30 02:52:23.388039+00', '2026-12-30 02:54:28.396422+00', '2026-12-30 02:49:28.39915+00', 'unknown', false);
INSERT INTO public.captcha_tasks VALUES ('d2a8ef02df654b66b9cf480e7bb8e6b0', 'recaptcha_v2', 1, '2026-12-30 02:49:28.417472+00', '01003', false, '2026-12-30 02:52:23.411681+00', '2026-12-30 02:54:28.420101+00', '2026-12-30 02:49:28.422774+00', 'resolved', false);
INSERT INTO public.captcha_tasks VALUES ('a4a6eb460a9f4e7296fbcc0efc7b74a4', 'recaptcha_v2', 1, '2026-12-30 02:49:28.439259+00', '01004', false, '2026-12-30 02:52:23.433999+00', '2026-12-30 02:54:28.441956+00', '2026-12-30 02:49:28.444584+00', 'looked-for', false);
INSERT INTO public.captcha_tasks VALUES ('081b097feef04ada9f1b4850363d50de', 'recaptcha_v2', 1, '2026-12-30 02:49:28.469462+00', NULL, false, '2026-12-30 02:52:23.461735+00', '2026-12-30 02:54:43.469462+00', '2026-12-30 02:49:28.473746+00', 'failed', false);
INSERT INTO public.captcha_tasks VALUES ('2b6b7f792c304be18b36b94760f2ca43', 'recaptcha_v2', 1, '2026-12-30 02:49:28.487501+00', NULL, false, '2026-12-30 02:52:23.48046+00', '2026-12-30 02:54:43.487501+00', '2026-12-30 02:49:28.491866+00', 'corrected', false);
INSERT INTO public.captcha_tasks VALUES ('12af61102aa94be283fe9e4daa8f3d22', 'recaptcha_v2', 1, '2026-12-30 02:49:28.506834+00', '01005', false, '2026-12-30 02:52:23.498633+00', '2026-12-30 02:54:28.510311+00', '2026-12-30 02:49:28.513703+00', 'corrected', false);
INSERT INTO public.captcha_tasks VALUES ('75d6a7860b4a447c8e65d7ef01653732', 'recaptcha_v2', 1, '2026-12-30 02:49:28.556511+00', '01006', false, '2026-12-30 02:52:23.549942+00', '2026-12-30 02:54:28.558443+00', '2026-12-30 02:49:28.560151+00', 'check-working-20261230T024928.527Z', false);
INSERT INTO public.captcha_tasks VALUES ('37787bbc8e1e47f48772c0e66ac6cda0', 'recaptcha_v2', 1, NULL, NULL, false, '2026-12-30 02:52:23.567088+00', '2026-12-30 02:52:23.567088+00', '2026-12-30 02:49:28.572306+00', 'check-broken-20261230T024928.530Z', false);
INSERT INTO public.captcha_tasks VALUES ('e5b600cc8fa0426c8685a48901f4bb6a', 'recaptcha_v2', 1, '2026-12-30 02:49:28.598332+00', '01007', false, '2026-12-30 02:52:23.592274+00', '2026-12-30 02:54:28.600257+00', '2026-12-30 02:49:28.602073+00', 'retry', false);
INSERT INTO public.captcha_tasks VALUES ('3b190cda3c8d42e9ac57a4baede89d22', 'recaptcha_v2', 1, '2026-12-30 02:49:28.619364+00', '01008', false, '2026-12-30 02:52:23.61397+00', '2026-12-30 02:54:28.621234+00', '2026-12-30 02:49:28.623091+00', 'posting', false);
INSERT INTO public.captcha_tasks VALUES ('3dff60f1b8144d9093430c20d8bc7b6a', 'recaptcha_v2', 1, '2026-12-30 02:49:28.638882+00', '01009', false, '2026-12-30 02:52:23.629943+00', '2026-12-30 02:54:28.641045+00', NULL, 'solving', false);
SELECT pg_catalog.setval('public.captcha_check_notices_id_seq', 1, true);
SELECT pg_catalog.setval('public.captcha_event_ids', 13, true);
SELECT pg_catalog.setval('public.captcha_history_id_seq', 39, true);
SELECT pg_catalog.setval('public.captcha_jobs_seq_seq', 15, true);
ALTER TABLE ONLY public.captcha_bodies
    ADD CONSTRAINT captcha_bodies_pkey PRIMARY KEY (job_id);
ALTER TABLE ONLY public.captcha_buckets
    ADD CONSTRAINT captcha_buckets_pkey PRIMARY KEY (target);
ALTER TABLE ONLY public.captcha_check_notices
    ADD CONSTRAINT captcha_check_notices_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.captcha_check_runs
    ADD CONSTRAINT captcha_check_runs_pkey PRIMARY KEY (run_id);
ALTER TABLE ONLY public.captcha_checks
    ADD CONSTRAINT captcha_checks_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.captcha_events
    ADD CONSTRAINT captcha_events_pkey PRIMARY KEY (event_id);
ALTER TABLE ONLY public.captcha_gates
    ADD CONSTRAINT captcha_gates_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.captcha_history
    ADD CONSTRAINT captcha_history_pkey PRIMARY KEY (job_id, id);
ALTER TABLE ONLY public.captcha_jobs
    ADD CONSTRAINT captcha_jobs_pkey PRIMARY KEY (job_id);
ALTER TABLE ONLY public.captcha_jobs
    ADD CONSTRAINT captcha_jobs_seq_key UNIQUE (seq);
ALTER TABLE ONLY public.captcha_lookups
    ADD CONSTRAINT captcha_lookups_pkey PRIMARY KEY (job_id);
ALTER TABLE ONLY public.captcha_migrations
    ADD CONSTRAINT captcha_migrations_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.captcha_rejections
    ADD CONSTRAINT captcha_rejections_pkey PRIMARY KEY (message_id);
ALTER TABLE ONLY public.captcha_results
    ADD CONSTRAINT captcha_results_pkey PRIMARY KEY (job_id);
ALTER TABLE ONLY public.captcha_sign_ins
    ADD CONSTRAINT captcha_sign_ins_pkey PRIMARY KEY (target);
ALTER TABLE ONLY public.captcha_starts
    ADD CONSTRAINT captcha_starts_pkey PRIMARY KEY (target, counts_until, number);
ALTER TABLE ONLY public.captcha_targets
    ADD CONSTRAINT captcha_targets_pkey PRIMARY KEY (target);
ALTER TABLE ONLY public.captcha_tasks
    ADD CONSTRAINT captcha_tasks_pkey PRIMARY KEY (slot_id);
CREATE INDEX captcha_bodies_drop ON public.captcha_bodies USING btree (drop_at) WHERE (drop_at IS NOT NULL);
CREATE INDEX captcha_check_runs_age ON public.captcha_check_runs USING btree (started_at);
CREATE INDEX captcha_check_runs_by_check ON public.captcha_check_runs USING btree (check_name, started_at) INCLUDE (result);
CREATE UNIQUE INDEX captcha_check_runs_one_at_a_time ON public.captcha_check_runs USING btree (check_name) WHERE (result IS NULL);
CREATE INDEX captcha_events_unpublished ON public.captcha_events USING btree (publish_at) WHERE (publish_at IS NOT NULL);
CREATE INDEX captcha_history_age ON public.captcha_history USING btree (at);
CREATE INDEX captcha_jobs_backlog ON public.captcha_jobs USING btree (target, type, rank, seq) WHERE (awaits = 'turn'::text);
CREATE INDEX captcha_jobs_called ON public.captcha_jobs USING btree (awaits, type) WHERE (awaits = ANY (ARRAY['wake'::text, 'retry'::text]));
CREATE INDEX captcha_jobs_check_runs_waiting ON public.captcha_jobs USING btree (seq) WHERE ((rank < 0) AND (awaits IS NOT NULL));
CREATE INDEX captcha_jobs_due ON public.captcha_jobs USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX captcha_jobs_line ON public.captcha_jobs USING btree (type, target, seq) WHERE (awaits = 'turn'::text);
CREATE INDEX captcha_jobs_not_succeeded ON public.captcha_jobs USING btree (state, seq) WHERE (state <> 'succeeded'::text);
CREATE INDEX captcha_rejections_age ON public.captcha_rejections USING btree (at);
CREATE INDEX captcha_targets_in_turn ON public.captcha_targets USING btree (last_start) WHERE has_backlog;
CREATE INDEX captcha_tasks_closed ON public.captcha_tasks USING btree (closed_at) WHERE (closed_at IS NOT NULL);
CREATE INDEX captcha_tasks_open ON public.captcha_tasks USING btree (expires_at) WHERE (closed_at IS NULL);
CREATE INDEX captcha_tasks_submitted ON public.captcha_tasks USING btree (submitted_at) WHERE (submitted_at IS NOT NULL);
CREATE CONSTRAINT TRIGGER captcha_event_added AFTER INSERT ON public.captcha_events DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN ((new.event_id < 0)) EXECUTE FUNCTION public.captcha_number_event();
CREATE CONSTRAINT TRIGGER captcha_job_ended AFTER INSERT ON public.captcha_history DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN ((new.state = ANY (ARRAY['succeeded'::text, 'failed'::text, 'unknown'::text, 'cancelled'::text]))) EXECUTE FUNCTION public.captcha_report_end();
CREATE TRIGGER captcha_job_moved AFTER UPDATE OF awaits, target ON public.captcha_jobs FOR EACH ROW WHEN (((new.awaits = 'turn'::text) OR (old.awaits = 'turn'::text))) EXECUTE FUNCTION public.captcha_follow_backlog();
CREATE TRIGGER captcha_job_parked AFTER INSERT ON public.captcha_jobs FOR EACH ROW WHEN ((new.awaits = 'turn'::text)) EXECUTE FUNCTION public.captcha_follow_backlog();
CREATE CONSTRAINT TRIGGER captcha_message_rejected AFTER INSERT ON public.captcha_rejections DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION public.captcha_report_rejection();
ALTER TABLE ONLY public.captcha_bodies
    ADD CONSTRAINT captcha_bodies_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.captcha_jobs(job_id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.captcha_check_runs
    ADD CONSTRAINT captcha_check_runs_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.captcha_jobs(job_id) ON DELETE CASCADE;
