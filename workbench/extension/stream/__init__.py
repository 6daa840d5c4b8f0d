"""Rules in a notebook: `%%epl`, its completion, and the live view."""
