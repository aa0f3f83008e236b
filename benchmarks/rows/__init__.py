"""The rows of the table. Each yields results, and leaves the timed work to processes of their own."""
