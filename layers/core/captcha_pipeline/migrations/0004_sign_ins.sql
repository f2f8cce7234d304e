-- Whose turn it is to sign in to a target. No password, cookie or digest of either is ever stored.
CREATE TABLE captcha_sign_ins (
    target      text PRIMARY KEY,
    turn_id     uuid,
    turn_until  timestamptz,
    -- Sign-ins in a row that may have been refused, the one under way included.
    unconfirmed integer NOT NULL DEFAULT 0 CHECK (unconfirmed >= 0),
    -- Stands for as long as the target is held.
    refusal     text,
    CHECK ((turn_id IS NULL) = (turn_until IS NULL))
);
