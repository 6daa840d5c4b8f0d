"""AQL: grammar, binder, plan and execution."""
