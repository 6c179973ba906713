//! Machines and Telemetry.
