"""For code that is no plugin: a suite's graphs go out to it, and its answers come back."""
