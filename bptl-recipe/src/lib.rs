//! Recipes: work units in a Petri net that is checked, drawn and run in your program.
