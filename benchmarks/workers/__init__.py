"""The timed programs. Those of the peers run in an environment that has no semaug, so must not import it."""
