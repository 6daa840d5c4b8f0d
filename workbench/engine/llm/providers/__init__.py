"""Where questions go, and how each provider is spoken to."""
