//! A project's workflow files.
