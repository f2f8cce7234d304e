CREATE TABLE public.captcha_bodies (
    job_id text NOT NULL,
    body text NOT NULL,
    drop_at timestamp with time zone
);
CREATE TABLE public.captcha_buckets (
    target text NOT NULL,
    full_at timestamp with time zone NOT NULL
);
CREATE TABLE public.captcha_gates (
    key text NOT NULL,
    until timestamp with time zone NOT NULL,
    reason text NOT NULL,
    detail text NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    doublings integer DEFAULT 0 NOT NULL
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
CREATE TABLE public.captcha_migrations (
    name text NOT NULL,
    at timestamp with time zone DEFAULT now()
);
CREATE TABLE public.captcha_rejections (
    message_id text NOT NULL,
    at timestamp with time zone NOT NULL,
    job_id text,
    reason text NOT NULL,
    detail text NOT NULL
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
    CONSTRAINT captcha_tasks_weight_check CHECK ((weight > 0))
);
INSERT INTO public.captcha_bodies VALUES ('unknown', '{"fields":{"name":"Zoë unknown"},"job_id":"unknown","pageurl":"http://127.0.0.1:28651/recaptcha_v2?job=unknown","sitekey":"simulated-v2-site-key","submit_url":"http://127.0.0.1:28651/recaptcha_v2"}', NULL);
INSERT INTO public.captcha_bodies VALUES ('failed', '{"fields":{"name":"Zoë failed"},"job_id":"failed","pageurl":"http://127.0.0.1:28651/recaptcha_v2?job=failed","sitekey":"simulated-v2-site-key","submit_url":"http://127.0.0.1:28651/recaptcha_v2"}', '2027-01-08 16:06:34.87011+00');
INSERT INTO public.captcha_bodies VALUES ('retry', '{"fields":{"name":"Zoë retry"},"job_id":"retry","pageurl":"http://127.0.0.1:28651/recaptcha_v2?job=retry","sitekey":"simulated-v2-site-key","submit_url":"http://127.0.0.1:28651/recaptcha_v2"}', NULL);
INSERT INTO public.captcha_bodies VALUES ('posting', '{"fields":{"name":"Zoë posting"},"job_id":"posting","pageurl":"http://127.0.0.1:28651/recaptcha_v2?job=posting","sitekey":"simulated-v2-site-key","submit_url":"http://127.0.0.1:28651/recaptcha_v2"}', NULL);
INSERT INTO public.captcha_bodies VALUES ('solving', '{"fields":{"name":"Zoë solving"},"job_id":"solving","pageurl":"http://127.0.0.1:28651/recaptcha_v2?job=solving","sitekey":"simulated-v2-site-key","submit_url":"http://127.0.0.1:28651/recaptcha_v2"}', NULL);
INSERT INTO public.captcha_bodies VALUES ('woken', '{"fields":{"name":"Zoë woken"},"job_id":"woken","pageurl":"http://127.0.0.1:28651/turnstile?job=woken","sitekey":"simulated-turnstile-site-key","submit_url":"http://127.0.0.1:28651/turnstile","type":"turnstile"}', NULL);
INSERT INTO public.captcha_bodies VALUES ('parked', '{"action":"contact","fields":{"name":"Zoë parked"},"job_id":"parked","not_after":"2099-01-01T00:00:00+00:00","pageurl":"http://127.0.0.1:28651/recaptcha_v3?job=parked","sitekey":"simulated-v3-site-key","submit_url":"http://127.0.0.1:28651/recaptcha_v3","type":"recaptcha_v3"}', NULL);
INSERT INTO public.captcha_bodies VALUES ('parked-image', '{"fields":{"name":"Zoë parked-image"},"image_selector":"#captcha","job_id":"parked-image","pageurl":"http://127.0.0.1:28651/image?job=parked-image","submit_url":"http://127.0.0.1:28651/image","token_field":"captcha_answer","type":"image"}', NULL);
INSERT INTO public.captcha_buckets VALUES ('site', '2026-12-25 16:06:35.006476+00');
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('succeeded', 1, '2026-12-25 16:06:34.703239+00', 'solving', 'admitted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('succeeded', 2, '2026-12-25 16:06:34.742381+00', 'posting', 'solved', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('succeeded', 3, '2026-12-25 16:06:34.754223+00', 'succeeded', 'accepted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('unknown', 4, '2026-12-25 16:06:34.763921+00', 'solving', 'admitted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('unknown', 5, '2026-12-25 16:06:34.78713+00', 'posting', 'solved', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('unknown', 6, '2026-12-25 16:06:34.792879+00', 'unknown', 'post_unconfirmed', 'the post got no whole reply: Connection reset by peer', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('resolved', 7, '2026-12-25 16:06:34.799003+00', 'solving', 'admitted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('resolved', 8, '2026-12-25 16:06:34.822355+00', 'posting', 'solved', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('resolved', 9, '2026-12-25 16:06:34.827518+00', 'unknown', 'post_unconfirmed', 'the post got no whole reply: Connection reset by peer', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('resolved', 10, '2026-12-25 16:06:34.846072+00', 'succeeded', 'resolved_posted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('failed', 11, '2026-12-25 16:06:34.852358+00', 'solving', 'admitted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('failed', 12, '2026-12-25 16:06:34.87011+00', 'failed', 'bad_sitekey', 'the provider answered ERROR_GOOGLEKEY. Check the site key against the page.', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('corrected', 13, '2026-12-25 16:06:34.876722+00', 'solving', 'admitted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('corrected', 14, '2026-12-25 16:06:34.893219+00', 'failed', 'bad_sitekey', 'the provider answered ERROR_GOOGLEKEY. Check the site key against the page.', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('corrected', 15, '2026-12-25 16:06:34.898444+00', 'waiting', 'corrected', '', 0);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('corrected', 16, '2026-12-25 16:06:34.898444+00', 'solving', 'admitted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('corrected', 17, '2026-12-25 16:06:34.925141+00', 'posting', 'solved', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('corrected', 18, '2026-12-25 16:06:34.933026+00', 'succeeded', 'accepted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('retry', 19, '2026-12-25 16:06:34.937611+00', 'solving', 'admitted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('retry', 20, '2026-12-25 16:06:34.960607+00', 'posting', 'solved', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('retry', 21, '2026-12-25 16:06:34.966661+00', 'waiting', 'post_refused', 'the post was answered 200; the failure rule matched', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('posting', 22, '2026-12-25 16:06:34.972613+00', 'solving', 'admitted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('posting', 23, '2026-12-25 16:06:34.996753+00', 'posting', 'solved', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('solving', 24, '2026-12-25 16:06:35.003851+00', 'solving', 'admitted', '', 1);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('woken', 25, '2026-12-25 16:06:35.028163+00', 'waiting', 'paused', '', 0);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('parked', 26, '2026-12-25 16:06:35.03472+00', 'waiting', 'paused', '', 0);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('parked-image', 27, '2026-12-25 16:06:35.040696+00', 'waiting', 'paused', '', 0);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('cancelled', 28, '2026-12-25 16:06:35.045877+00', 'waiting', 'paused', '', 0);
INSERT INTO public.captcha_history OVERRIDING SYSTEM VALUE VALUES ('cancelled', 29, '2026-12-25 16:06:35.0505+00', 'cancelled', 'cancelled', '', 0);
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('succeeded', 1, 'b22eceb2ccc12dcc97aa39416878a1f8abe27160fb704e26584e705b2c29f3c2', '{}', 'recaptcha_v2', 'site', 'A simulated site on this machine', NULL, 'succeeded', 'accepted', '', NULL, 1, 1, 'aecee5ba6ef64885aaaaf7c089481dc4', 1, NULL, '{succeeded}', false, NULL, NULL, 200, 'http://127.0.0.1:28651/recaptcha_v2', 'success', '2026-12-25 16:06:34.703239+00', '2026-12-25 16:06:34.754223+00');
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('unknown', 2, '703746aad081d6cf728352eff67592fbc46787d40510e6088b890b1c0f2c54f1', '{}', 'recaptcha_v2', 'site', 'A simulated site on this machine', NULL, 'unknown', 'post_unconfirmed', 'the post got no whole reply: Connection reset by peer', NULL, 1, 1, '125b79eb282c4a31909d2d7485ec7ebf', 1, NULL, '{unknown}', true, NULL, NULL, NULL, NULL, NULL, '2026-12-25 16:06:34.763921+00', '2026-12-25 16:06:34.792879+00');
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('resolved', 3, '39836c55d7fcd95f3f989a6a74101941620c2bb8c777698691d5d00076686dd3', '{}', 'recaptcha_v2', 'site', 'A simulated site on this machine', NULL, 'succeeded', 'resolved_posted', '', NULL, 1, 1, '21350343f3f44bb18771dcf3450b17ad', 1, NULL, '{resolved}', false, NULL, NULL, NULL, NULL, NULL, '2026-12-25 16:06:34.799003+00', '2026-12-25 16:06:34.846072+00');
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('failed', 4, '59cdcd5278cf59e2d881aad1dc0ae28f7338630da13cad9f7ffbe48d087681d5', '{}', 'recaptcha_v2', 'site', 'A simulated site on this machine', NULL, 'failed', 'bad_sitekey', 'the provider answered ERROR_GOOGLEKEY. Check the site key against the page.', NULL, 1, 1, '53721ac7795c467197d1407c8d1e43c5', 1, 'failed', '{failed}', false, NULL, NULL, NULL, NULL, NULL, '2026-12-25 16:06:34.852358+00', '2026-12-25 16:06:34.87011+00');
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('corrected', 5, 'd2a91630cbad517d300acb55d28799e3c2db0d54cf3911c1ef9ef1201ac5fb0e', '{0f9307f581c8d7b0e3530f0a0668cbc42c5430666f70bad14270239304ad5f72}', 'recaptcha_v2', 'site', 'A simulated site on this machine', NULL, 'succeeded', 'accepted', '', NULL, 1, 2, '2877cd365adb45b1a6710a91d67ce09d', 2, NULL, '{corrected,correction}', false, NULL, NULL, 200, 'http://127.0.0.1:28651/recaptcha_v2', 'success', '2026-12-25 16:06:34.898444+00', '2026-12-25 16:06:34.933026+00');
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('retry', 6, '604779fe901346c7960a21f6e15014c04b092c31c1a9751b3ef00e9977509323', '{}', 'recaptcha_v2', 'site', 'A simulated site on this machine', NULL, 'waiting', 'post_refused', 'the post was answered 200; the failure rule matched', 'retry', 1, 1, '2d192cf1c3df45c0835294a512e97368', 1, 'retry', '{retry}', false, '2026-12-25 16:07:10.360364+00', '2026-12-25 16:10:10.360364+00', 200, 'http://127.0.0.1:28651/recaptcha_v2', 'failure', '2026-12-25 16:06:34.937611+00', '2026-12-25 16:06:34.966661+00');
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('posting', 7, '6868640ca6a62d32b3c64e41b3b9f55d2e656e1ef45c740fb8e86e7e8fc72ed6', '{}', 'recaptcha_v2', 'site', 'A simulated site on this machine', NULL, 'posting', 'solved', '', NULL, 1, 1, '81c85c4d529444d4a6e3af8121ba7fe7', 1, 'posting', '{posting}', false, NULL, '2026-12-25 16:09:29.972613+00', NULL, NULL, NULL, '2026-12-25 16:06:34.972613+00', '2026-12-25 16:06:34.996753+00');
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('solving', 8, '5e3018f6e027a32c9fab7d7cf94d7bc06bb961775cf2fbfa52e98c93729175c6', '{}', 'recaptcha_v2', 'site', 'A simulated site on this machine', NULL, 'solving', 'admitted', '', NULL, 1, 1, 'e0d986fdded546f4a6e03964ee97de8a', 1, 'solving', '{solving}', false, NULL, '2026-12-25 16:09:30.003851+00', NULL, NULL, NULL, '2026-12-25 16:06:35.003851+00', '2026-12-25 16:06:35.003851+00');
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('parked', 10, 'e05819316dac1b6655e72550394a4532adb30f8fb3a39c253d5f25b713d102fb', '{}', 'recaptcha_v3', 'site', 'A simulated site on this machine', '2099-01-01 00:00:00+00', 'waiting', 'paused', '', 'turn', 0, 0, NULL, 1, NULL, '{parked}', false, NULL, '2099-01-01 00:00:00+00', NULL, NULL, NULL, '2026-12-25 16:06:35.03472+00', '2026-12-25 16:06:35.03472+00');
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('parked-image', 11, '85e3511070d571087ebe23662359c095e12aa528d6b6d7a649b2afa08cefd164', '{}', 'image', 'site', 'A simulated site on this machine', NULL, 'waiting', 'paused', '', 'turn', 0, 0, NULL, 1, NULL, '{parked-image}', false, NULL, NULL, NULL, NULL, NULL, '2026-12-25 16:06:35.040696+00', '2026-12-25 16:06:35.040696+00');
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('cancelled', 12, 'f604bb33a74fe0ba763950b31fb473e06be7380776d805506fc0865551fae541', '{}', 'recaptcha_v2', 'site', 'A simulated site on this machine', NULL, 'cancelled', 'cancelled', '', NULL, 0, 0, NULL, 1, NULL, '{cancelled}', false, NULL, NULL, NULL, NULL, NULL, '2026-12-25 16:06:35.045877+00', '2026-12-25 16:06:35.0505+00');
INSERT INTO public.captcha_jobs OVERRIDING SYSTEM VALUE VALUES ('woken', 9, '5769b4a7b985ea1ca2a3e5ec2021340ee1f7f2c32d8ac4b88e0bcdba72ca5551', '{}', 'turnstile', 'site', 'A simulated site on this machine', NULL, 'waiting', 'paused', '', 'wake', 0, 0, NULL, 2, NULL, '{woken}', false, NULL, '2026-12-25 16:09:35.057588+00', NULL, NULL, NULL, '2026-12-25 16:06:35.028163+00', '2026-12-25 16:06:35.028163+00');
INSERT INTO public.captcha_migrations VALUES ('0001_initial.sql', '2026-12-25 16:06:34.654572+00');
INSERT INTO public.captcha_rejections VALUES ('conflict', '2026-12-25 16:06:34.759235+00', 'succeeded', 'conflict', 'a job with this id has other content, and has not failed. Give this one a new job_id.');
INSERT INTO public.captcha_rejections VALUES ('malformed', '2026-12-25 16:06:34.761825+00', 'malformed', 'malformed', 'job malformed: colour: unknown key. The known keys are job_id, pageurl, type, sitekey, googlekey, submit_url, form, fields, token_field, invisible, action, image_selector, not_after.');
INSERT INTO public.captcha_results VALUES ('succeeded', 200, '2026-12-25 16:06:34.754223+00', 'site', 'recaptcha_v2', 'A simulated site on this machine', 'http://127.0.0.1:28651/recaptcha_v2', 'REF-000001', 1, 'accepted');
INSERT INTO public.captcha_results VALUES ('resolved', NULL, '2026-12-25 16:06:34.846072+00', 'site', 'recaptcha_v2', 'A simulated site on this machine', NULL, NULL, 1, 'resolved_posted');
INSERT INTO public.captcha_results VALUES ('corrected', 200, '2026-12-25 16:06:34.933026+00', 'site', 'recaptcha_v2', 'A simulated site on this machine', 'http://127.0.0.1:28651/recaptcha_v2', 'REF-000004', 1, 'accepted');
INSERT INTO public.captcha_tasks VALUES ('aecee5ba6ef64885aaaaf7c089481dc4', 'recaptcha_v2', 1, '2026-12-25 16:06:34.726732+00', '01001', false, '2026-12-25 16:09:29.708782+00', '2026-12-25 16:11:34.732957+00', '2026-12-25 16:06:34.738812+00');
INSERT INTO public.captcha_tasks VALUES ('125b79eb282c4a31909d2d7485ec7ebf', 'recaptcha_v2', 1, '2026-12-25 16:06:34.775449+00', '01002', false, '2026-12-25 16:09:29.765988+00', '2026-12-25 16:11:34.780176+00', '2026-12-25 16:06:34.784098+00');
INSERT INTO public.captcha_tasks VALUES ('21350343f3f44bb18771dcf3450b17ad', 'recaptcha_v2', 1, '2026-12-25 16:06:34.81026+00', '01003', false, '2026-12-25 16:09:29.801145+00', '2026-12-25 16:11:34.815026+00', '2026-12-25 16:06:34.819436+00');
INSERT INTO public.captcha_tasks VALUES ('53721ac7795c467197d1407c8d1e43c5', 'recaptcha_v2', 1, '2026-12-25 16:06:34.864374+00', NULL, false, '2026-12-25 16:09:29.854597+00', '2026-12-25 16:11:49.864374+00', '2026-12-25 16:06:34.87146+00');
INSERT INTO public.captcha_tasks VALUES ('3429f330caa24787a1da7749f1c20b7e', 'recaptcha_v2', 1, '2026-12-25 16:06:34.887674+00', NULL, false, '2026-12-25 16:09:29.878787+00', '2026-12-25 16:11:49.887674+00', '2026-12-25 16:06:34.89426+00');
INSERT INTO public.captcha_tasks VALUES ('2877cd365adb45b1a6710a91d67ce09d', 'recaptcha_v2', 1, '2026-12-25 16:06:34.910395+00', '01004', false, '2026-12-25 16:09:29.900739+00', '2026-12-25 16:11:34.916438+00', '2026-12-25 16:06:34.921333+00');
INSERT INTO public.captcha_tasks VALUES ('2d192cf1c3df45c0835294a512e97368', 'recaptcha_v2', 1, '2026-12-25 16:06:34.948933+00', '01005', false, '2026-12-25 16:09:29.939778+00', '2026-12-25 16:11:34.953495+00', '2026-12-25 16:06:34.957551+00');
INSERT INTO public.captcha_tasks VALUES ('81c85c4d529444d4a6e3af8121ba7fe7', 'recaptcha_v2', 1, '2026-12-25 16:06:34.983684+00', '01006', false, '2026-12-25 16:09:29.97481+00', '2026-12-25 16:11:34.988549+00', '2026-12-25 16:06:34.993519+00');
INSERT INTO public.captcha_tasks VALUES ('e0d986fdded546f4a6e03964ee97de8a', 'recaptcha_v2', 1, '2026-12-25 16:06:35.016082+00', '01007', false, '2026-12-25 16:09:30.006416+00', '2026-12-25 16:11:35.021347+00', NULL);
SELECT pg_catalog.setval('public.captcha_history_id_seq', 29, true);
SELECT pg_catalog.setval('public.captcha_jobs_seq_seq', 12, true);
ALTER TABLE ONLY public.captcha_bodies
    ADD CONSTRAINT captcha_bodies_pkey PRIMARY KEY (job_id);
ALTER TABLE ONLY public.captcha_buckets
    ADD CONSTRAINT captcha_buckets_pkey PRIMARY KEY (target);
ALTER TABLE ONLY public.captcha_gates
    ADD CONSTRAINT captcha_gates_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.captcha_history
    ADD CONSTRAINT captcha_history_pkey PRIMARY KEY (job_id, id);
ALTER TABLE ONLY public.captcha_jobs
    ADD CONSTRAINT captcha_jobs_pkey PRIMARY KEY (job_id);
ALTER TABLE ONLY public.captcha_jobs
    ADD CONSTRAINT captcha_jobs_seq_key UNIQUE (seq);
ALTER TABLE ONLY public.captcha_migrations
    ADD CONSTRAINT captcha_migrations_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.captcha_rejections
    ADD CONSTRAINT captcha_rejections_pkey PRIMARY KEY (message_id);
ALTER TABLE ONLY public.captcha_results
    ADD CONSTRAINT captcha_results_pkey PRIMARY KEY (job_id);
ALTER TABLE ONLY public.captcha_tasks
    ADD CONSTRAINT captcha_tasks_pkey PRIMARY KEY (slot_id);
CREATE INDEX captcha_bodies_drop ON public.captcha_bodies USING btree (drop_at) WHERE (drop_at IS NOT NULL);
CREATE INDEX captcha_history_age ON public.captcha_history USING btree (at);
CREATE INDEX captcha_jobs_called ON public.captcha_jobs USING btree (awaits, type) WHERE (awaits = ANY (ARRAY['wake'::text, 'retry'::text]));
CREATE INDEX captcha_jobs_due ON public.captcha_jobs USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX captcha_jobs_line ON public.captcha_jobs USING btree (type, target, seq) WHERE (awaits = 'turn'::text);
CREATE INDEX captcha_jobs_not_succeeded ON public.captcha_jobs USING btree (state, seq) WHERE (state <> 'succeeded'::text);
CREATE INDEX captcha_rejections_age ON public.captcha_rejections USING btree (at);
CREATE INDEX captcha_tasks_closed ON public.captcha_tasks USING btree (closed_at) WHERE (closed_at IS NOT NULL);
CREATE INDEX captcha_tasks_open ON public.captcha_tasks USING btree (expires_at) WHERE (closed_at IS NULL);
CREATE INDEX captcha_tasks_submitted ON public.captcha_tasks USING btree (submitted_at) WHERE (submitted_at IS NOT NULL);
ALTER TABLE ONLY public.captcha_bodies
    ADD CONSTRAINT captcha_bodies_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.captcha_jobs(job_id) DEFERRABLE INITIALLY DEFERRED;
