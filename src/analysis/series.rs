//! What the cluster did over time.
