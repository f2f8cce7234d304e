-- What an account's jobs have entered in a form, so that any worker knows such an entry when the form shows it again.
CREATE TABLE captcha_form_entries (
    target  text NOT NULL,
    form    text NOT NULL,  -- a digest of the account's name and the form's address
    entries text NOT NULL DEFAULT '{}',  -- JSON: 24-bit digests by control name, and never a value
    used_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (target, form)
);
