-- The content without its id. It is NULL for an earlier release's job whose message is no longer kept.
ALTER TABLE captcha_jobs ADD content_digest text;

-- Only where the message is exactly what was hashed, and names the id once. A plan finds the others by their hash.
UPDATE captcha_jobs job
SET content_digest = left(encode(sha256(convert_to(replace(body, member, ''), 'UTF8')), 'hex'), 32)
FROM (SELECT job_id, body, '"job_id":' || to_json(job_id)::text || ',' AS member FROM captcha_bodies) kept
WHERE kept.job_id = job.job_id AND encode(sha256(convert_to(body, 'UTF8')), 'hex') = job.content_hash
    AND length(body) - length(replace(body, member, '')) = length(member);

-- Each is partial, so that a job's changes of state write to none of them until it has succeeded.
CREATE INDEX captcha_jobs_filed_content ON captcha_jobs (content_digest)
    WHERE state = 'succeeded' AND content_digest IS NOT NULL;
CREATE INDEX captcha_jobs_without_digest ON captcha_jobs (seq) WHERE content_digest IS NULL;
CREATE INDEX captcha_jobs_padded_ids ON captcha_jobs (ltrim(job_id, '0')) WHERE job_id LIKE '0%';

-- Where each job of a file came from. It is written before the job's message is sent, so the job may not exist yet.
CREATE TABLE captcha_sources (
    job_id text NOT NULL,
    content_hash text NOT NULL,
    file text NOT NULL,  -- its name, without its folder
    first_file text,  -- where the same content came from before, if that was another file
    place text NOT NULL,  -- such as: sheet "March", row 12
    started_by text NOT NULL,
    files_dir text,  -- where its attachments lie, for a job that runs on the machine that read the file
    queued_digest text,  -- its content_digest, since its message is recorded only later
    noted_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (job_id, content_hash)
);
CREATE INDEX captcha_sources_queued ON captcha_sources (queued_digest) WHERE queued_digest IS NOT NULL;
