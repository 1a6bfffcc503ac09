"""Scheduled restic backups of one application, and the pods that restore them."""

from ..site.backup import BackupSettings, Retention
from .component import Backup, Keys

__all__ = ["Backup", "BackupSettings", "Keys", "Retention"]
