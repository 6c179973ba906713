//! A terminal's messages, and a device's copy of its screen.
