"""The document: its pydantic models, validation and editing. No numerics."""
