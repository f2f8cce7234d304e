"""The visit to a declared site: load its page, fill its form, post it and judge the reply."""
