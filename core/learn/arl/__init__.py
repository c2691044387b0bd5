"""The ARL agent: a learner and approved rules, with a discriminator that picks who acts."""

from core.learn.arl.records import Candidate, Settings, Step
from core.learn.arl.run import Run, run_arl, train_arl

__all__ = ["Candidate", "Run", "Settings", "Step", "run_arl", "train_arl"]
