"""The captcha-pipeline command."""
