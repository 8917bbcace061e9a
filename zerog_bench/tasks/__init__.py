"""What a method is given, and how its answer is scored.

During a run, only tasks and transforms see a target's labels.
"""
