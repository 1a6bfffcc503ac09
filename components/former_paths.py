"""Lets a program that was written for release 0.1.0 import the modules that have moved since."""

import sys

from . import component
from .stack import reservations

sys.modules[f"{__package__}.core.component"] = component
sys.modules[f"{__package__}.stack.claims"] = reservations
vars(component).update(Declared=component.DeclaredObject)
vars(reservations).update(Claim=reservations.Reservation, claims_of=reservations.reservations_of)
