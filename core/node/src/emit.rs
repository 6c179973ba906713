//! How `reins emit` tells the node in its home of an event.
