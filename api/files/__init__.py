"""Audits of files, and audits as files. Nothing here needs a database."""
