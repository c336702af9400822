//! The facts behind an error, for those who must word it in another way than its message does.
//!
//! They may hold any value of the compile, so nothing here prints them.

use std::fmt;

use kukla_model::{Str, Value};

use crate::Error;
use crate::source::Location;
use crate::types::Type;
use crate::values::{Arity, Signature};

#[derive(Clone)]
pub enum Issue {
    /// The site's own words, from `fail` or from an exception of its Ruby.
    Said(String),
    /// What went wrong in an ERB template. An inline one has no name.
    InTemplate {
        name: Option<Str>,
        error: Error,
    },
    /// What is wrong with the parameters of a class, a defined resource or else an EPP template.
    Parameters {
        resource: Option<Str>,
        unknown: Vec<Str>,
        faults: Vec<ParameterFault>,
    },
    /// A call that fits none of a Ruby function's signatures.
    Call {
        function: Str,
        signatures: Vec<Signature>,
        arguments: Vec<Value>,
        block: Option<Arity>,
    },
    /// Too few or too many arguments for a function that is written in Puppet code.
    Count {
        function: Str,
        expected: Arity,
        given: usize,
    },
    WrongType {
        checked: Checked,
        expected: Type,
        value: Value,
    },
    NotFound(Sought, Str),
    Duplicate {
        resource: Str,
        first: Option<Location>,
        second: Option<Location>,
    },
    /// Of a type that is not written in Puppet code.
    UnknownAttribute {
        resource: Str,
        name: Str,
        declared: Option<Location>,
    },
    /// `require` or one of its kin names a resource that the catalog lacks.
    Unrelated {
        reference: Str,
        metaparameter: &'static str,
    },
    EmptyTitle {
        position: usize,
    },
    /// A selector has no option for this value.
    NoOption(Value),
    IndexOfUndef,
    /// The fault is kukla's, and Puppet might have gone on.
    Unsupported,
}

#[derive(Clone)]
pub enum ParameterFault {
    Missing(Str),
    WrongType { name: Str, expected: Type, value: Value },
}

/// What had a type to keep to.
#[derive(Clone)]
pub enum Checked {
    Assertion,
    /// A lambda's has no function.
    Argument {
        function: Option<Str>,
        parameter: Str,
    },
    Result {
        function: Option<Str>,
    },
    RubyResult(Str),
    TemplateParameter(Str),
    FoundValue,
    DefaultValue,
}

#[derive(Clone, Copy)]
pub enum Sought {
    Class,
    ResourceType,
    Function,
    Variable,
    Template,
    File,
    HieraKey,
}

/// The innermost code that an error came out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evaluating {
    FunctionCall,
    MethodCall,
    Declaration,
    /// One that waited for its turn.
    DefinedResource,
    Other,
}

impl fmt::Debug for Issue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Issue")
    }
}
