//! The library's behaviour that needs no real server.
