//! Text to an owned syntax tree with spans.

pub mod ast;
