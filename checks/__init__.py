"""Verdicts on an audit: the checks that a policy can name, and the policy file."""
