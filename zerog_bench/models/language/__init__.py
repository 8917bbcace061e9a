"""Asking a large language model: the messages, the service, and reading its replies."""
