//! Terminals on a node: each one's processes, screen and scrollback.
