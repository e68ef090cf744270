"""The host itself: processes, files and one provider per operating-system tool."""
