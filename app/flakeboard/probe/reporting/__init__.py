"""From a finished run to the server: what was tested and where, the spool, and sending."""
