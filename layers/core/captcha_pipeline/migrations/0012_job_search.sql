-- For finding jobs among millions: by the time of their last change, and by the start of their id.
-- The included columns let a filter or a chart be answered from the index alone.
CREATE INDEX captcha_jobs_by_change ON captcha_jobs (changed_at, seq) INCLUDE (state, target, reason, job_id)
    WHERE check_name IS NULL;
CREATE INDEX captcha_jobs_by_id ON captcha_jobs ((lower(job_id) COLLATE "C")) WHERE check_name IS NULL;
