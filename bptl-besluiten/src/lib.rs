//! Work units and a typed client for the Besluiten API.
