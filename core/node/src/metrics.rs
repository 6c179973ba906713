//! What a machine and its sessions' processes are using.
