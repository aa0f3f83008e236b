"""Where artefacts lie, and whether they are whole."""
