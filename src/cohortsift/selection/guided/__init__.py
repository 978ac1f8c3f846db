"""The guided method, which learns from the cohort how far to trust the questions' wording."""

from cohortsift.selection.guided.selector import GuidedSelector

__all__ = ["GuidedSelector"]
