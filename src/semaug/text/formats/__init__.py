"""The readers, one for each form of corpus. Each yields a source with its references."""
