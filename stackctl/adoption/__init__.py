"""Takes over objects that something else deployed.

`survey` reads the cluster and the state, `planning` decides from that alone what to do or refuse,
and `takeover` makes the changes.
"""
