"""Running and inspecting states."""
