//! The library's behaviour that needs no real server.

mod answers;
mod binding;
mod credentials;
mod executor;
mod gateways;
mod lists;
mod privacy;
mod support;
mod sweep;
mod tls;
mod topics;
mod writing;
