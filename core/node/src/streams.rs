//! A node's end of the live streams that devices open to it.
