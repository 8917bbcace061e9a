"""Decides whether a stored result still holds: a record, a fit, a checkpoint or a built dataset.

Each of them carries a `Fingerprint`, and `comparison.differences` is the one way to compare those.
`Code` identifies a plugin's code, with what `watching` saw it read and the `data_files` that it may
have read unseen. docs/records.md states the rule for users.
"""
