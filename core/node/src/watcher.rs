//! Noticing the events that waits and workflows are set off by.
