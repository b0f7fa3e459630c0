//! `emberlens batch`, and logs that live on servers.

#[path = "../common/mod.rs"]
mod common;

mod batch;
mod cache;
mod formats;
mod logs;
mod mocks;
mod pieces;
mod proxy;
mod servers;
mod spark;
#[cfg(feature = "remote")]
mod stores;
