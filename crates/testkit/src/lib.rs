//! Hardware tests and benchmark tables for this workspace.
