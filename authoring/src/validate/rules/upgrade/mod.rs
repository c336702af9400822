//! Code that both Puppet 3 and a later version accept, but that means something else there.
//!
//! What the later version refuses needs no rule here: the other rules find it when they check the site in that dialect.

pub mod comparison;
pub mod function;
pub mod interpolation;
pub mod late_default;
pub mod name;
pub mod short_node_name;
pub mod syntax;
pub mod template;
