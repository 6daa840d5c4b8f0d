"""Schemas: the IDL, its rules, evolution, validation, storage and generated code."""
