//! Logboek Dataverwerkingen records of work units, over OTLP.
