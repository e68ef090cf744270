"""The Apache web server."""
